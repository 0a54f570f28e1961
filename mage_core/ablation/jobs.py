"""Runs each cell in a process of its own, so that no crash takes the others along."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from pathlib import Path

import attrs

from mage_core.config import files
from mage_core.config.layers import Resolved
from mage_core.config.methods import TRAINED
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

    def start(self, threads: int | None) -> "subprocess.Popen[bytes]":
        self.path.parent.mkdir(parents=True, exist_ok=True)
        config = self.path.with_suffix(".yaml")
        storage.replace(config, files.dump(self.resolved.data))
        command = ["train", "--resume"] if self.trains else ["eval"]
        limits = {"OMP_NUM_THREADS": str(threads)} if threads else {}
        with self.log.open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "mage_core", *command, config, "--out", self.path],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=limits | dict(os.environ),
            )

    def failure(self, status: int) -> str:
        last = self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        cause = f"killed by signal {-status}" if status < 0 else last.removeprefix("mage: ")
        return f"{cause} (see {self.log})"


def run_all(jobs: Sequence[Job], at_once: int) -> Generator[tuple[Job, int], None, None]:
    """Yields each job with its exit status. Closing the iterator stops those that still run."""
    threads = max(1, (os.cpu_count() or 1) // at_once) if at_once > 1 else None
    waiting, running = deque(jobs), dict[Job, "subprocess.Popen[bytes]"]()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                job = waiting.popleft()
                running[job] = job.start(threads)
            time.sleep(0.02)
            for job in [job for job, process in running.items() if process.poll() is not None]:
                yield job, running.pop(job).returncode
    finally:
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.wait()
