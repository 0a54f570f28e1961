"""Runs each cell in a process of its own, so that no crash takes the others along."""

import json
import os
import subprocess
import sys
from collections.abc import Generator, Sequence
from pathlib import Path

import attrs

from mage_core.config import files
from mage_core.config.layers import Resolved
from mage_core.config.methods import TRAINED
from mage_core.errors import TrainingError
from mage_core.evaluation.results import Evaluation
from mage_core.folders import storage
from mage_core.folders.evaluation import EvaluationFolder
from mage_core.folders.run import RunFolder


@attrs.frozen(eq=False)
class Job:
    resolved: Resolved
    path: Path

    @property
    def trains(self) -> bool:
        return self.resolved.config.method in TRAINED and self.resolved.config.engine.trains

    @property
    def log(self) -> Path:
        return self.path.with_suffix(".log")

    def result(self) -> Evaluation | None:
        """Raises `UserError` if its folder was made with another config."""
        folder = RunFolder.find(self.path) or EvaluationFolder.find(self.path)
        if folder is None:
            return None
        folder.require_same(self.resolved)
        if isinstance(folder, RunFolder):
            last = folder.final_evaluation(self.resolved.config.train.steps)
        else:
            last = folder.read_results() if folder.results.exists() else None
        return Evaluation.from_data(last) if last and folder.report.exists() else None

    def prepared(self) -> list[str]:
        """Writes its config, and returns the arguments of its `mage` command."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        config = self.path.with_suffix(".yaml")
        storage.replace(config, files.dump(self.resolved.data))
        command = ["train", "--resume"] if self.trains else ["eval"]
        return [*command, str(config), "--out", str(self.path)]

    def failure(self, status: int) -> str:
        last = self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        cause = f"killed by signal {-status}" if status < 0 else last.removeprefix("mage: ")
        return f"{cause} (see {self.log})"


def run_all(jobs: Sequence[Job], at_once: int) -> Generator[tuple[Job, int], None, None]:
    """Yields each job with its exit status. Closing the iterator stops those that still run."""
    if not jobs:
        return
    threads = max(1, (os.cpu_count() or 1) // at_once)
    limits = {"OMP_NUM_THREADS": str(threads)} if at_once > 1 else {}
    commands = json.dumps([(job.prepared(), str(job.log)) for job in jobs])
    model = any(job.resolved.config.engine.trains for job in jobs)
    with subprocess.Popen(
        [sys.executable, "-m", "mage_core.ablation.launcher", *map(json.dumps, (at_once, model))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=limits | dict(os.environ),
    ) as launcher:
        assert launcher.stdin
        assert launcher.stdout
        try:
            launcher.stdin.write(commands)
            launcher.stdin.close()
            for _ in jobs:
                if not (line := launcher.stdout.readline()):
                    raise TrainingError("the process that starts the cells was stopped")
                number, status = map(int, line.split())
                yield jobs[number], status
        finally:
            launcher.terminate()
            launcher.wait()
