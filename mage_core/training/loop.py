"""A run's steps, with their evaluations and checkpoints."""

import contextlib
import datetime
import math
import time
from collections import deque
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import attrs

from mage_core.config.layers import Resolved
from mage_core.errors import TrainingError, UserError
from mage_core.evaluation.evaluator import Evaluator
from mage_core.folders import checkpoints
from mage_core.folders.run import RunFolder
from mage_core.interrupts import Interrupts, Terminated, exception_for
from mage_core.logs import log
from mage_core.progress import Progress
from mage_core.report.page import write_report
from mage_core.training.disk import check_disk
from mage_core.training.health import concerns
from mage_core.training.tracking import Tracks
from mage_core.training.trainer import Trainer
from mage_core.trajectory import MetaEpisode

REPORT_SECONDS = 60


class Loop:
    """All ranks go through it together, and the first does the writing."""

    def __init__(
        self,
        resolved: Resolved,
        run: RunFolder,
        trainer: Trainer,
        evaluator: Evaluator,
        progress: Progress,
    ) -> None:
        self._resolved = resolved
        self._config = resolved.config
        self._run = run
        self._trainer = trainer
        self._evaluator = evaluator
        self._progress = progress
        self._team = trainer.policy.team
        self._interrupts = Interrupts()
        self._tracks = Tracks()
        self._history = deque(run.lines("metrics") if self._team.leads else (), maxlen=10)
        self._said: set[str] = set()
        self._saved = trainer.steps_done
        self._between_steps = True
        self._reported = time.monotonic()

    def run(self) -> None:
        with self._interrupts, self._interrupts.held(), self._tracks:
            self._team.on_lead(lambda: self._tracks.start(self._resolved, self._run, self._saved))
            try:
                self._steps()
            except (KeyboardInterrupt, Terminated, TrainingError, UserError) as error:
                # Ranks can save only together, and an error may have struck just this one.
                together = self._team.size == 1 or not isinstance(error, Exception)
                if self._between_steps and together:
                    self._save()
                    self._report()
                if self._saved or not isinstance(error, Exception):
                    log.warning(f"stopped. --resume goes on from step {self._saved}.")
                raise

    def _steps(self) -> None:
        trainer, train = self._trainer, self._config.train
        evaluated = self._team.on_lead(lambda: [x["step"] for x in self._run.lines("evaluations")])
        if trainer.steps_done not in evaluated:
            self._evaluate()
        self._team.on_lead(lambda: check_disk(self._run, self._config, trainer))
        while trainer.steps_done < train.steps:
            self._progress("train", trainer.steps_done, train.steps)
            started = time.perf_counter()
            with self._interruptible():
                played = trainer.play()
            self._between_steps = False
            self._record(*trainer.learn(played, started))
            improved = self._evaluate()
            if improved or trainer.steps_done % train.checkpoint_every == 0:
                self._save()
        self._progress("train", train.steps, train.steps)
        self._save()
        self._team.on_lead(self._prune)
        self._report()

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        """One process can stop in the middle of a rollout, but several only all at once."""
        if number := max(self._team.gather(self._interrupts.pending or 0)):
            raise exception_for(number)
        with self._interrupts.held(self._team.size > 1):
            yield

    def _record(self, episodes: list[MetaEpisode], metrics: dict[str, Any]) -> None:
        self._team.on_lead(lambda: self._run.record(episodes, metrics))
        self._between_steps = True
        if not self._team.leads:
            return
        self._history.append(metrics)
        self._tracks.record("train", metrics)
        left = (self._config.train.steps - metrics["step"]) * fmean(
            line["seconds"] for line in self._history
        )
        log.info(
            f"step {metrics['step']}/{self._config.train.steps}",
            reward=_rounded(metrics["reward_by_attempt"]),
            entropy=round(metrics.get("entropy", 0), 2),
            seconds=round(metrics["seconds"], 1),
            left=str(datetime.timedelta(seconds=round(left))),
        )
        for concern in concerns(list(self._history), self._config):
            if concern not in self._said:
                log.warning(concern, step=metrics["step"])
                self._said.add(concern)
        self._resolved.registry.hook.mage_step_end(run=self._run.path, metrics=metrics)

    def _evaluate(self) -> bool:
        """Evaluates, if that is due. Returns whether no checkpoint has done as well."""
        step, every = self._trainer.steps_done, self._config.eval.every
        at_an_end = step in (0, self._config.train.steps)
        if not at_an_end and not (every and step % every == 0):
            return False
        kept = self._run.transcripts(step) if at_an_end and self._team.leads else None
        with self._interruptible():
            evaluation = self._evaluator.evaluate(self._progress, kept)
        log.info(
            "evaluated", step=step, success=_rounded([each.success for each in evaluation.attempts])
        )
        return self._team.on_lead(lambda: self._note({"step": step, **attrs.asdict(evaluation)}))

    def _note(self, evaluation: dict[str, Any]) -> bool:
        self._run.append("evaluations", evaluation)
        self._tracks.record("eval", evaluation)
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._report()
        merits, best = dict(checkpoints.merits(self._run)), checkpoints.best(self._run)
        return merits[evaluation["step"]] > (-math.inf if best is None else merits[best])

    def _save(self) -> None:
        run, step = self._run, self._trainer.steps_done
        if step == self._saved:
            return
        draft = self._team.on_lead(lambda: checkpoints.draft(run))
        self._trainer.save(draft if self._team.leads else None)
        self._team.on_lead(lambda: checkpoints.commit(run, draft, step))
        self._saved = step
        self._team.on_lead(self._prune)

    def _prune(self) -> None:
        checkpoints.prune(self._run, self._config.train.keep_checkpoints)
        self._trainer.league.prune(list(checkpoints.listed(self._run)))

    def _report(self) -> None:
        if self._team.leads:
            write_report([self._run.path], self._run.report)
            self._reported = time.monotonic()


def _rounded(values: list[float | None]) -> list[float | None]:
    return [value and round(value, 2) for value in values]
