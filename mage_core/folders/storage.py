"""Files that survive a kill at any moment."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from mage_core.errors import UserError

MISREADINGS = (OSError, ValueError, LookupError, TypeError, RecursionError, ExceptionGroup)


def replace(path: Path, text: str) -> None:
    """The file is the old one or the new one, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    write(draft, "w", text)
    draft.replace(path)


def write(path: Path, mode: str, text: str) -> None:
    """Reaches the disk before any checkpoint that counts on it."""
    with path.open(mode, encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def appending(path: Path) -> Iterator[TextIO]:
    """Adds lines after the last whole one. Each is handed to the system at once."""
    if path.exists():
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    with path.open("a", buffering=1, encoding="utf-8", newline="\n") as file:
        yield file


def raw_lines(path: Path) -> list[bytes]:
    """The whole lines of a file, if it exists. A killed process may have left half a line."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [line for line in lines if line.strip()]


def whole_lines(path: Path) -> list[dict[str, Any]]:
    with reading(path):
        return [json.loads(line) for line in raw_lines(path)]


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return dict(json.loads(path.read_bytes()))


@contextlib.contextmanager
def reading(path: Path, *further: type[Exception]) -> Iterator[None]:
    """Blames the file for whatever goes wrong in making sense of it."""
    kinds: tuple[type[Exception], ...] = MISREADINGS + further
    try:
        yield
    except kinds as error:
        raise UserError(f"{path} is damaged ({type(error).__name__}: {error})") from error
