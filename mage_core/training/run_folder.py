"""The files of a run."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from mage_core import jsonl
from mage_core.config import files
from mage_core.config.layers import Overrides, Resolved, Source, resolve
from mage_core.errors import UserError
from mage_core.trajectory import MetaEpisode

FORMAT = 1


def require_unused(path: Path, advice: str = "") -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists. Choose another --out{advice}.")
    parent = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UserError(f"can't create {path}, because {parent} is no folder to write in")


@attrs.frozen
class RunFolder:
    path: Path

    @classmethod
    def find(cls, source: Source) -> "RunFolder | None":
        """The run at this path, if there is one."""
        if not isinstance(source, str | Path) or not Path(source, "run.json").is_file():
            return None
        found = files.read(Path(source, "run.json")).get("format")
        if found != FORMAT:
            raise UserError(f"{source} has format {found}, but this version reads {FORMAT}")
        return cls(Path(source))

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def config(self) -> dict[str, Any]:
        return files.read(self.path / "config.yaml")

    def resolve(self, overrides: Overrides) -> Resolved:
        """The run's config with its trained model. Its plugin files run only if named again."""
        if not self.model.is_dir():
            raise UserError(f"{self.path} has no model yet: it stopped before its first checkpoint")
        saved = self.config()
        plugins = saved.pop("plugins", None)
        try:
            return resolve(saved | {"model.path": self.model}, overrides)
        except UserError as error:
            advice = f" If you trust the run's plugins, add 'plugins={json.dumps(plugins)}'."
            raise UserError(f"{self.path}: {error}{advice if plugins else ''}") from error

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        import filelock

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise UserError(f"another process is training in {self.path}") from error
        with lock:
            yield

    def begin(self, config: dict[str, Any], step: int) -> None:
        """Makes the folder what it was after `step`, with this config."""
        self._replace("run.json", json.dumps({"format": FORMAT}) + "\n")
        self._replace("config.yaml", files.dump(config))
        for name in ("metrics", "evaluations"):
            kept = (json.dumps(line) + "\n" for line in self.lines(name) if line["step"] <= step)
            self._replace(f"{name}.jsonl", "".join(kept))
        (self.path / "trajectories").mkdir(exist_ok=True)
        for path in self.path.glob("trajectories/step-*.jsonl"):
            if path.name > self._trajectories(step).name:
                path.unlink()

    def record(self, episodes: Sequence[MetaEpisode], metrics: dict[str, Any]) -> None:
        _write(self._trajectories(metrics["step"]), "w", "".join(map(jsonl.to_line, episodes)))
        self.append("metrics", metrics)

    def append(self, name: str, line: dict[str, Any]) -> None:
        _write(self.path / f"{name}.jsonl", "a", json.dumps(line) + "\n")

    def lines(self, name: str) -> list[dict[str, Any]]:
        """The whole lines of a file. A killed run may have left half a line after them."""
        path = self.path / f"{name}.jsonl"
        whole = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in whole]

    def _trajectories(self, step: int) -> Path:
        return self.path / "trajectories" / f"step-{step:06}.jsonl"

    def _replace(self, name: str, text: str) -> None:
        draft = self.path / f".{name}"
        _write(draft, "w", text)
        draft.replace(self.path / name)


def _write(path: Path, mode: str, text: str) -> None:
    """Reaches the disk before any checkpoint that counts on it."""
    with path.open(mode, encoding="utf-8", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
