"""Hands a run's figures to its trackers."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mage_core.config.layers import Resolved


@contextlib.contextmanager
def tracking(
    resolved: Resolved, run: Path, step: int
) -> Iterator[Callable[[str, Mapping[str, Any]], None]]:
    """Yields a function that takes `train` or `eval`, and a line of that file."""
    with contextlib.ExitStack() as stack:
        started = [
            stack.enter_context(contextlib.closing(tracker.start(run, resolved.data, step)))
            for tracker in resolved.config.trackers
        ]

        def record(section: str, line: Mapping[str, Any]) -> None:
            for each in started:
                each.record(line["step"], dict(_flattened(section, line)))

        yield record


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
