"""What the folders of runs, evaluations and ablations have in common."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

import attrs

from mage_core.config import files
from mage_core.config.layers import Resolved, resolve
from mage_core.errors import UserError
from mage_core.folders import storage
from mage_core.registry import HOOKS, Registry

FORMAT = 1
HARMLESS = ("trackers", "rollout.max_failures", "rollout.timeout", "rollout.workers")


@attrs.frozen
class Folder:
    path: Path

    marker: ClassVar[str]
    """The file that says what the folder is, and in which format."""
    may_change: ClassVar[tuple[str, ...]] = ()
    """Keys that don't stand in the way of going on."""

    @classmethod
    def find(cls, source: object) -> Self | None:
        """The folder of this kind at a path, if there is one."""
        if not isinstance(source, str | Path) or not Path(source, cls.marker).is_file():
            return None
        found = storage.read_json(Path(source, cls.marker)).get("format")
        if found != FORMAT:
            raise UserError(f"{source} has format {found}, but this version reads {FORMAT}")
        return cls(Path(source))

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def config(self) -> dict[str, Any]:
        return files.read(self.path / "config.yaml")

    def mark(self, config: dict[str, Any], **facts: Any) -> None:
        storage.replace(self.path / self.marker, json.dumps({"format": FORMAT} | facts) + "\n")
        storage.replace(self.path / "config.yaml", files.dump(config))

    def require_unused(self, advice: str = "") -> None:
        path = self.path
        # A process that was killed as it began may have left these.
        leftovers = {".lock", f".{self.marker}.draft"}
        if path.exists() and (not path.is_dir() or {p.name for p in path.iterdir()} - leftovers):
            raise UserError(f"{path} already exists. Choose another --out{advice}.")
        parent = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise UserError(f"can't create {path}, because {parent} is no folder to write in")

    def require_same(self, resolved: Resolved) -> None:
        if not (self.path / "config.yaml").exists():
            return
        saved, config = self.config(), resolved.config
        # Resolving it again fills in the keys that are newer than the folder.
        with contextlib.suppress(UserError):
            filled = resolve(saved | {"plugins": config.plugins}, folder=self.path).data
            saved = filled | {"plugins": saved.get("plugins", [])}
        saved, wanted = (_untuned(each, resolved.registry) for each in (saved, resolved.data))
        changes = [
            f"{key} was {old!r} and is now {new!r}"
            for key, old, new in _differences("", saved, wanted)
            if key not in (*self.may_change, *HARMLESS)
        ]
        if changes:
            raise UserError(f"can't resume {self.path} with another config: {'; '.join(changes)}")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        import filelock

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise UserError(f"another process is writing to {self.path}") from error
        with lock:
            yield


def _untuned(data: Any, registry: Registry) -> Any:
    """Without the options that each component lists as `tuning`."""
    if isinstance(data, list):
        return [_untuned(each, registry) for each in data]
    if not isinstance(data, dict):
        return data
    found = (registry.provided(kind).get(str(data.get("name"))) for kind in HOOKS)
    tuning = {option for each in found if each for option in getattr(each.value, "tuning", ())}
    return {key: _untuned(each, registry) for key, each in data.items() if key not in tuning}


def _differences(key: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _differences(f"{key}.{inner}".lstrip("."), old.get(inner), new.get(inner))
    elif old != new:
        yield key, old, new
