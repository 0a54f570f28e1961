"""The files of a run."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from mage_core import jsonl
from mage_core.folders import storage
from mage_core.folders.evaluation import Transcripts
from mage_core.folders.folder import Folder
from mage_core.trajectory import MetaEpisode


def step_name(step: int) -> str:
    return f"step-{step:06}"


def step_of(path: Path) -> int:
    return int(path.stem.removeprefix("step-"))


@attrs.frozen
class RunFolder(Folder):
    marker = "run.json"
    may_change = ("train.steps", "train.checkpoint_every", "train.keep_checkpoints", "eval.every")

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def opponents(self) -> Path:
        return self.path / "opponents"

    def trajectories(self) -> list[Path]:
        return sorted(self.path.glob("trajectories/step-*.jsonl"))

    def transcripts(self, step: int) -> Transcripts:
        """Of the evaluation at a step. Only the first and the last keep theirs."""
        return Transcripts(self.path / "evaluations" / step_name(step))

    def final_evaluation(self, steps: int) -> dict[str, Any] | None:
        """None until the run has done so many steps and saved its model."""
        saved = (self.checkpoints / step_name(steps)).is_dir() and self.model.is_dir()
        last = self.lines("evaluations")[-1:]
        return last[0] if saved and last and last[0]["step"] == steps else None

    def begin(self, config: dict[str, Any], step: int) -> None:
        """Makes the folder what it was after `step`, with this config."""
        self.mark(config)
        for name in ("metrics", "evaluations"):
            kept = (json.dumps(line) + "\n" for line in self.lines(name) if line["step"] <= step)
            storage.replace(self.path / f"{name}.jsonl", "".join(kept))
        (self.path / "trajectories").mkdir(exist_ok=True)
        for path in self.trajectories():
            if step_of(path) > step:
                path.unlink()
        evaluated = {line["step"] for line in self.lines("evaluations")}
        for path in self.path.glob("evaluations/step-*"):
            if step_of(path) not in evaluated:
                shutil.rmtree(path)

    def record(self, episodes: Sequence[MetaEpisode], metrics: dict[str, Any]) -> None:
        path = self.path / "trajectories" / f"{step_name(metrics['step'])}.jsonl"
        storage.write(path, "w", "".join(map(jsonl.to_line, episodes)))
        self.append("metrics", metrics)

    def append(self, name: str, line: dict[str, Any]) -> None:
        storage.write(self.path / f"{name}.jsonl", "a", json.dumps(line) + "\n")

    def lines(self, name: str) -> list[dict[str, Any]]:
        return storage.whole_lines(self.path / f"{name}.jsonl")
