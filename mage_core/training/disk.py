"""Estimates the room that a run will take, and explains a disk that is full."""

import contextlib
import shutil
from collections.abc import Iterator

from mage_core.config.schema import Config
from mage_core.errors import TrainingError, UserError
from mage_core.folders import checkpoints
from mage_core.folders.evaluation import arm_name
from mage_core.folders.run import RunFolder
from mage_core.logs import log
from mage_core.training.trainer import Trainer


def check_disk(run: RunFolder, config: Config, trainer: Trainer) -> None:
    """Called after the first evaluation, which shows how large a meta-episode is."""
    train, left = config.train, config.train.steps - trainer.steps_done
    if not left:
        return
    weights = 4 * sum(weight.numel() for weight in trainer.policy.model.parameters())
    checkpoint = weights + 8 * sum(weight.numel() for weight in trainer.policy.trainable())
    # Beside those that are kept there are the best one, and the one that is being written.
    saves = -(-left // min(train.checkpoint_every, config.eval.every or left))
    more = max(1, min(saves, train.keep_checkpoints + 2 - len(checkpoints.listed(run))))
    sample = run.transcripts(0).file(arm_name(""))
    episode = sample.stat().st_size / config.eval.tasks if sample.exists() else 0
    opponents = weights * len(trainer.league.playing(train.steps) - {0}) * 2
    needed = more * checkpoint + opponents + episode * left * train.groups * train.group_size
    free = shutil.disk_usage(run.path).free
    sizes = (
        f"about {_size(needed)} on disk ({_size(checkpoint)} a checkpoint); {_size(free)} is free"
    )
    if free < checkpoint:
        raise UserError(f"the run needs {sizes}. Make room, and go on with --resume.")
    (log.warning if free < needed else log.info)(f"the run will take {sizes}")


@contextlib.contextmanager
def minding_the_disk(run: RunFolder) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not _is_full_disk(error):
            raise
        checkpoints.discard_draft(run)
        step = max(checkpoints.listed(run), default=0)
        whole = f" The checkpoint of step {step} is whole." if step else ""
        raise TrainingError(
            f"can't write to {run.path}: the disk is full ({error}).{whole} "
            "Free some space, and go on with --resume."
        ) from error


def _is_full_disk(error: BaseException | None) -> bool:
    """safetensors and torch wrap the system's error in their own."""
    signs = ("No space left", "not enough space", "Disk quota exceeded", "File too large")
    while error and not any(sign in str(error) for sign in signs):
        error = error.__context__
    return error is not None


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
