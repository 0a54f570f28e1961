"""The files of an evaluation."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from mage_core import jsonl
from mage_core.config.layers import Resolved
from mage_core.errors import UserError
from mage_core.folders import storage
from mage_core.folders.folder import Folder
from mage_core.trajectory import MetaEpisode


def arm_name(suite: str, control: str = "") -> str:
    return ".".join(part for part in ("eval", suite, control) if part)


@attrs.frozen
class Transcripts:
    """An evaluation's meta-episodes, in a file for each suite and control."""

    path: Path

    def file(self, arm: str) -> Path:
        return self.path / f"{arm}.jsonl"

    def read(self, arm: str) -> list[MetaEpisode]:
        with storage.reading(self.file(arm)):
            lines = storage.raw_lines(self.file(arm))
            return [jsonl.from_record(json.loads(line)) for line in lines]

    @contextlib.contextmanager
    def adding(self, arm: str) -> Iterator[Callable[[MetaEpisode], object]]:
        self.path.mkdir(parents=True, exist_ok=True)
        with storage.appending(self.file(arm)) as file:
            yield lambda episode: file.write(jsonl.to_line(episode))

    def write(self, arm: str, episodes: Sequence[MetaEpisode]) -> None:
        storage.replace(self.file(arm), "".join(map(jsonl.to_line, episodes)))


@attrs.frozen
class EvaluationFolder(Folder):
    marker = "evaluation.json"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def journal(self) -> Path:
        return self.path / ".answers.jsonl"

    @property
    def transcripts(self) -> Transcripts:
        return Transcripts(self.path / "trajectories")

    @contextlib.contextmanager
    def opened(self, resolved: Resolved) -> Iterator[None]:
        """Begins the evaluation, or goes on with it if neither config nor weights have changed."""
        if not self.find(self.path):
            self.require_unused()
        with self.locked():
            weights = _fingerprint(Path(resolved.config.model.path))
            if self.find(self.path):
                if storage.read_json(self.path / self.marker).get("weights") != weights:
                    raise UserError(f"the model has changed since {self.path} was begun")
                self.require_same(resolved)
            self.mark(resolved.data, weights=weights)
            yield

    def finish(self, results: dict[str, Any]) -> None:
        storage.replace(self.results, json.dumps(results, indent=2))
        self.journal.unlink(missing_ok=True)

    def read_results(self) -> dict[str, Any]:
        return storage.read_json(self.results)


def _fingerprint(model: Path) -> list[list[int]]:
    """Tells one set of local weights from the next without reading them."""
    stats = (path.stat() for path in sorted(model.glob("*.safetensors")))
    return [[stat.st_size, stat.st_mtime_ns] for stat in stats]
