"""Hands a run's figures to its trackers."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from mage_core.config.layers import Resolved
from mage_core.folders.run import RunFolder
from mage_core.protocols import Tracking


class Tracks(contextlib.ExitStack):
    """Leaving it closes the trackers."""

    def __init__(self) -> None:
        super().__init__()
        self._started: list[Tracking] = []

    def start(self, resolved: Resolved, run: RunFolder, step: int) -> None:
        for tracker in resolved.config.trackers:
            self._started.append(tracker.start(run.path, resolved.data, step))
            self.callback(self._started[-1].close)

    def record(self, section: str, line: Mapping[str, Any]) -> None:
        for each in self._started:
            each.record(line["step"], dict(_flattened(section, line)))


def _flattened(name: str, value: Any) -> Iterator[tuple[str, float]]:
    """Lists are by attempt, counted from 1."""
    if isinstance(value, Mapping):
        for key in value.keys() - {"step", "intervals", "played"}:
            yield from _flattened(f"{name}/{key}", value[key])
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _flattened(f"{name}/{number}", item)
    elif isinstance(value, int | float):
        yield name, float(value)
