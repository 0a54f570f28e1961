"""Checkpoints, each of which appears under its name only when it is whole."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from mage_core.errors import UserError
from mage_core.evaluation.results import Evaluation
from mage_core.folders import storage
from mage_core.folders.run import RunFolder, step_name, step_of
from mage_core.logs import log

CHECKSUMS = "checksums.json"


def listed(run: RunFolder) -> dict[int, Path]:
    """By step, the oldest first."""
    return dict(sorted((step_of(path), path) for path in run.checkpoints.glob("step-*[0-9]")))


def newest_sound(run: RunFolder, under: str = "") -> Path | None:
    """Passes over those with a damaged file, anywhere or just under a prefix."""
    faults = []
    for path in reversed(listed(run).values()):
        if fault := damage(path, under):
            faults.append(f"{path} is damaged: {fault}")
            continue
        if faults:
            log.warning(f"{'; '.join(faults)}. Using {path.name}, the last good checkpoint.")
        return path
    if faults:
        raise UserError(f"{'; '.join(faults)}. There is no good checkpoint left.")
    return None


def damage(checkpoint: Path, under: str = "") -> str | None:
    try:
        json.loads((checkpoint / "state.json").read_bytes())
        if not (checkpoint / CHECKSUMS).exists():
            return None
        for name, checksum in json.loads((checkpoint / CHECKSUMS).read_bytes()).items():
            if name.startswith(under) and _checksum(checkpoint / name) != checksum:
                return f"{name} is not as it was written"
    except (OSError, ValueError, AttributeError) as error:
        return str(error)
    return None


def draft(run: RunFolder) -> Path:
    """An empty folder to fill, with the model under `model/`."""
    path = discard_draft(run)
    path.mkdir(parents=True)
    return path


def discard_draft(run: RunFolder) -> Path:
    return _cleared(run.checkpoints / ".draft")


def commit(run: RunFolder, filled: Path, step: int) -> None:
    checksums = {}
    for path in sorted(path for path in filled.rglob("*") if path.is_file()):
        checksums[path.relative_to(filled).as_posix()] = _checksum(path)
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    storage.write(filled / CHECKSUMS, "w", json.dumps(checksums))
    publish(run, filled.rename(run.checkpoints / step_name(step)))


def publish(run: RunFolder, checkpoint: Path) -> None:
    """Makes the checkpoint's model the run's `model/`."""
    fresh, old = _cleared(run.path / ".model-draft"), _cleared(run.path / ".model-old")
    shutil.copytree(checkpoint / "model", fresh, copy_function=_link)
    if run.model.exists():
        run.model.rename(old)
    fresh.rename(run.model)
    _cleared(old)


def set_aside(run: RunFolder, after: int) -> None:
    """Makes way for the steps of damaged checkpoints, which are left for their owner to delete."""
    for step, path in listed(run).items():
        if step > after:
            path.rename(_cleared(path.with_name(f"damaged-{path.name}")))


def prune(run: RunFolder, keep: int) -> None:
    """Keeps the newest, and the best."""
    favourite = best(run)
    for step, path in list(listed(run).items())[:-keep]:
        if step != favourite:
            shutil.rmtree(path.rename(discard_draft(run)))


def merits(run: RunFolder) -> Iterator[tuple[int, float]]:
    """Each evaluated step, with the figure that the best checkpoint is chosen by."""
    stops = run.config()["episodes"]["stop_on_success"]
    for line in run.lines("evaluations"):
        last = Evaluation.from_data(line).attempts[-1]
        merit = last.success_so_far if stops and last.success_so_far is not None else last.reward
        yield line["step"], merit or 0.0


def best(run: RunFolder) -> int | None:
    """The step of the checkpoint with the best evaluation, and of equals the latest."""
    saved = listed(run)
    return max(((m, step) for step, m in merits(run) if step in saved), default=(0, None))[1]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Network and FAT drives have no hard links.
        shutil.copyfile(source, target)


def _cleared(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path
