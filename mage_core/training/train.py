"""A whole run: steps, evaluations and checkpoints, from the start or from where it stopped."""

import datetime
import itertools
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import attrs

from mage_core.config.layers import Overrides, Resolved, Source, resolve
from mage_core.errors import UserError
from mage_core.evaluation.evaluator import Evaluator
from mage_core.evaluation.results import Evaluation
from mage_core.folders import checkpoints
from mage_core.folders.run import RunFolder, step_of
from mage_core.logs import log
from mage_core.progress import Progress, silent
from mage_core.report.page import write_report
from mage_core.rollout.engines import EnginePool
from mage_core.training.health import concerns
from mage_core.training.tracking import tracking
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
    progress: Progress = silent,
) -> TrainedRun:
    """Trains a config's model into the folder `out`, by default a new one under `runs/`."""
    resolved = resolve(source, overrides)
    run = RunFolder(Path(out) if out else _default_folder(source, resume))
    if not resume:
        run.require_unused(", or continue it with --resume")
    elif RunFolder.find(run.path):
        _require_same(run, resolved)
    elif out:
        # A scheduler can always pass --resume, also when it first starts the job.
        run.require_unused(", since it holds no run to resume")
    else:
        raise UserError(f"there is no run to resume in {run.path}. Name its folder with --out.")
    engines = EnginePool(resolved.config.engine, resolved.config.model)
    evaluator = Evaluator(resolved, engines)
    trainer = Trainer(resolved.config, engines)
    with run.locked():
        if not resume and RunFolder.find(run.path):
            raise UserError(f"another run was started in {run.path} meanwhile")
        if checkpoint := checkpoints.latest(run):
            trainer.load(checkpoint)
            checkpoints.publish(run, checkpoint)
        run.begin(resolved.data, trainer.steps_done)
        log.info("training", run=str(run.path), from_step=trainer.steps_done)
        with tracking(resolved, run.path, trainer.steps_done) as track:
            _run_steps(resolved, run, trainer, evaluator, progress, track)
        write_report([run.path], run.report)
        evaluations = [Evaluation.from_data(line) for line in run.lines("evaluations")]
    return TrainedRun(run.path, evaluations[0], evaluations[-1])


def _run_steps(
    resolved: Resolved,
    run: RunFolder,
    trainer: Trainer,
    evaluator: Evaluator,
    progress: Progress,
    track: Callable[[str, dict[str, Any]], None],
) -> None:
    config, steps = resolved.config, resolved.config.train.steps
    history = run.lines("metrics")
    said: set[str] = set()

    def evaluate() -> None:
        step = trainer.steps_done
        evaluation = evaluator.evaluate(
            progress, run.transcripts(step) if step in (0, steps) else None
        )
        line = {"step": step, **attrs.asdict(evaluation)}
        run.append("evaluations", line)
        track("eval", line)
        success = _rounded([attempt.success for attempt in evaluation.attempts])
        log.info("evaluated", step=trainer.steps_done, success=success)

    if not run.lines("evaluations"):
        evaluate()
    while trainer.steps_done < steps:
        progress("train", trainer.steps_done, steps)
        episodes, metrics = trainer.step()
        step = trainer.steps_done
        run.record(episodes, metrics)
        history.append(metrics)
        track("train", metrics)
        _log_step(history, steps)
        for concern in concerns(history, config):
            if concern not in said:
                log.warning(concern, step=step)
                said.add(concern)
        resolved.registry.hook.mage_step_end(run=run.path, metrics=metrics)
        if config.eval.every and step % config.eval.every == 0:
            evaluate()
        if step == steps or step % config.train.checkpoint_every == 0:
            checkpoints.save(run, step, config.train.keep_checkpoints, trainer.save)
            if step < steps:
                write_report([run.path], run.report)
    progress("train", steps, steps)
    if run.lines("evaluations")[-1]["step"] != steps:
        evaluate()


def _log_step(history: list[dict[str, Any]], steps: int) -> None:
    line = history[-1]
    left = (steps - line["step"]) * fmean(recent["seconds"] for recent in history[-10:])
    log.info(
        f"step {line['step']}/{steps}",
        reward=_rounded(line["reward_by_attempt"]),
        entropy=round(line.get("entropy", 0), 2),
        seconds=round(line["seconds"], 1),
        left=str(datetime.timedelta(seconds=round(left))),
    )


def _rounded(values: list[float | None]) -> list[float | None]:
    return [value and round(value, 2) for value in values]


def _default_folder(source: Source, resume: bool) -> Path:
    """The first free one of runs/NAME, runs/NAME-2 and so on, or the last taken to resume."""
    path = Path(source if isinstance(source, str | Path) else "run")
    if resume and path.name == "config.yaml" and RunFolder.find(path.parent):
        return path.parent
    last = Path("runs", path.stem)
    for number in itertools.count(2):
        following = Path("runs", f"{path.stem}-{number}")
        if not last.exists() or (resume and not following.exists()):
            break
        last = following
    return last


def _require_same(run: RunFolder, resolved: Resolved) -> None:
    run.require_same(resolved)
    reached = checkpoints.latest(run)
    if reached and step_of(reached) > resolved.config.train.steps:
        raise UserError(f"{run.path} has reached {reached.name}, which is beyond train.steps")
