"""Starts a run, or finds the one to resume."""

import contextlib
import itertools
from pathlib import Path

import attrs

from mage_core.config.layers import Overrides, Resolved, Source
from mage_core.errors import UserError
from mage_core.evaluation.evaluator import Evaluator
from mage_core.evaluation.results import Evaluation
from mage_core.folders import checkpoints
from mage_core.folders.run import RunFolder, step_of
from mage_core.folders.sources import open_source, reopened, run_named
from mage_core.logs import log
from mage_core.model import Model
from mage_core.progress import Progress, silent
from mage_core.rollout.engines import EnginePool
from mage_core.team import Team
from mage_core.training.disk import minding_the_disk
from mage_core.training.loop import Loop
from mage_core.training.trainer import Trainer


@attrs.frozen
class TrainedRun:
    path: Path
    before: Evaluation
    after: Evaluation


def train(
    source: Source,
    overrides: Overrides = (),
    *,
    out: str | Path | None = None,
    resume: bool = False,
    trust: bool = False,
    progress: Progress = silent,
) -> TrainedRun:
    """Trains a config's model into the folder `out`, by default a new one under `runs/`.

    Given a run or `RUN@STEP`, it starts a new run from those weights. But a run with `resume` and
    no other `out` goes on in its own folder.
    """
    own = RunFolder.find(source) if resume else None
    if own and own.path.resolve() == Path(out or own.path).resolve():
        resolved, out = reopened(own, (), overrides, trust), own.path
    else:
        resolved = open_source(source, overrides, trust, to_train=True)
    config, team = resolved.config, Team.launched()
    run = team.on_lead(lambda: _folder(source, resolved, out, resume))
    engines = EnginePool(config.engine, Model(config.model, seed=config.seed, team=team))
    evaluator = Evaluator(resolved, engines)
    trainer = Trainer(config, engines, run.opponents.absolute())
    with contextlib.ExitStack() as stack, minding_the_disk(run):
        if checkpoint := team.on_lead(lambda: _claim(run, resolved, resume, stack)):
            trainer.load(checkpoint)
        team.on_lead(lambda: _rewind(run, resolved, checkpoint))
        log.info("training", run=str(run.path), from_step=trainer.steps_done)
        Loop(resolved, run, trainer, evaluator, progress).run()
        first, *_, last = team.on_lead(lambda: run.lines("evaluations"))
    return TrainedRun(run.path, Evaluation.from_data(first), Evaluation.from_data(last))


def _folder(source: Source, resolved: Resolved, out: str | Path | None, resume: bool) -> RunFolder:
    run = RunFolder(Path(out) if out else _default_path(source, resume))
    if not resume:
        run.require_unused(", or continue it with --resume")
    elif RunFolder.find(run.path):
        run.require_same(resolved)
        if (reached := max(checkpoints.listed(run), default=0)) > resolved.config.train.steps:
            raise UserError(f"{run.path} has reached step {reached}, which is beyond train.steps")
    elif out:
        # A scheduler can always pass --resume, also when it first starts the job.
        run.require_unused(", since it holds no run to resume")
    else:
        raise UserError(f"there is no run to resume in {run.path}. Name its folder with --out.")
    return run


def _default_path(source: Source, resume: bool) -> Path:
    """The first free one of runs/NAME, runs/NAME-2 and so on, or the last taken to resume."""
    path = Path(source if isinstance(source, str | Path) else "run")
    if resume and path.name == "config.yaml" and RunFolder.find(path.parent):
        return path.parent
    name = f"from-{path.absolute().name}" if run_named(source) else path.stem
    last = Path("runs", name)
    for number in itertools.count(2):
        following = Path("runs", f"{name}-{number}")
        if not last.exists() or (resume and not following.exists()):
            break
        last = following
    return last


def _claim(
    run: RunFolder, resolved: Resolved, resume: bool, stack: contextlib.ExitStack
) -> Path | None:
    """Locks the folder, and returns the checkpoint to go on from."""
    stack.enter_context(run.locked())
    if RunFolder.find(run.path):
        if not resume:
            raise UserError(f"another run was started in {run.path} meanwhile")
        run.require_same(resolved)
    checkpoint = checkpoints.newest_sound(run)
    if checkpoint is None and run.model.exists():
        raise UserError(f"{run.path} has a model but no checkpoint. Start a new run from it.")
    return checkpoint


def _rewind(run: RunFolder, resolved: Resolved, checkpoint: Path | None) -> None:
    step = step_of(checkpoint) if checkpoint else 0
    checkpoints.set_aside(run, after=step)
    if checkpoint:
        checkpoints.publish(run, checkpoint)
    run.begin(resolved.data, step)
