"""Reads the folders that a report is about."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from mage_core.errors import UserError
from mage_core.evaluation.results import Evaluation
from mage_core.folders import storage
from mage_core.folders.ablation import AblationFolder
from mage_core.folders.evaluation import EvaluationFolder, Transcripts, arm_name
from mage_core.folders.run import RunFolder, step_of
from mage_core.trajectory import MetaEpisode


@attrs.frozen(eq=False)
class Subject:
    """A run or an evaluation. None of its plugins is loaded."""

    name: str
    config: dict[str, Any]
    evaluations: dict[int, Evaluation]
    """By step."""
    transcripts: Transcripts
    """Of the last evaluation."""
    files: dict[str, Path]
    """All that hold meta-episodes, by what a reader calls them."""
    metrics: list[dict[str, Any]] = attrs.Factory(list)

    @property
    def suites(self) -> dict[str, Evaluation]:
        """The last evaluation under an empty name, and then its suites."""
        last = self.evaluations[max(self.evaluations)] if self.evaluations else None
        return {"": last} | last.suites if last else {}

    @functools.cached_property
    def played(self) -> dict[str, list[MetaEpisode]]:
        """The last evaluation's meta-episodes by suite, without their turns."""
        return {
            suite: [attrs.evolve(e, turns=()) for e in self.transcripts.read(arm_name(suite))]
            for suite in self.suites
        }


def subjects_of(paths: Sequence[Path]) -> list[Subject]:
    folders = list(dict.fromkeys(inner.resolve() for path in paths for inner in _expanded(path)))
    if not folders:
        raise UserError("there is no run or finished evaluation to report on")
    shared = os.path.commonpath([folder.parent for folder in folders])
    return [_subject(folder.relative_to(shared).as_posix(), folder) for folder in folders]


def _expanded(path: Path) -> Iterator[Path]:
    if ablation := AblationFolder.find(path):
        yield from ablation.reportable()
    elif RunFolder.find(path) or EvaluationFolder(path).results.is_file():
        yield path
    else:
        raise UserError(f"{path} holds no run, finished evaluation or ablation")


def _subject(name: str, path: Path) -> Subject:
    with storage.reading(path):
        if run := RunFolder.find(path):
            evaluations = {x["step"]: Evaluation.from_data(x) for x in run.lines("evaluations")}
            files = {f"training step {step_of(file)}": file for file in run.trajectories()}
            for step in evaluations:
                files |= _arms(run.transcripts(step), f" at step {step}")
            last = run.transcripts(max(evaluations, default=0))
            return Subject(name, run.config(), evaluations, last, files, run.lines("metrics"))
        folder = EvaluationFolder.find(path) or EvaluationFolder(path)
        found, transcripts = Evaluation.from_data(folder.read_results()), folder.transcripts
        return Subject(name, folder.config(), {0: found}, transcripts, _arms(transcripts, ""))


def _arms(transcripts: Transcripts, when: str) -> dict[str, Path]:
    return {file.stem + when: file for file in sorted(transcripts.path.glob("eval*.jsonl"))}
