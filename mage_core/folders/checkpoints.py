"""Checkpoints, each of which appears under its name only when it is whole."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from mage_core.folders.run import RunFolder


def latest(run: RunFolder) -> Path | None:
    return max(run.checkpoints.glob("step-*"), default=None)


def save(run: RunFolder, step: int, keep: int, write: Callable[[Path], None]) -> None:
    """`write` fills a folder, and puts the model under `model/` in it."""
    draft = _cleared(run.checkpoints / ".draft")
    draft.mkdir(parents=True)
    write(draft)
    for path in draft.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
    publish(run, draft.rename(run.checkpoints / f"step-{step:06}"))
    for old in sorted(run.checkpoints.glob("step-*"))[:-keep]:
        shutil.rmtree(old.rename(draft))


def publish(run: RunFolder, checkpoint: Path) -> None:
    """Makes the checkpoint's model the run's `model/`."""
    draft, old = _cleared(run.path / ".model-draft"), _cleared(run.path / ".model-old")
    shutil.copytree(checkpoint / "model", draft, copy_function=_link)
    if run.model.exists():
        run.model.rename(old)
    draft.rename(run.model)
    _cleared(old)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Network and FAT drives have no hard links.
        shutil.copyfile(source, target)


def _cleared(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path
