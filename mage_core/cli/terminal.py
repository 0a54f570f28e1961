"""Logs and progress bars on standard error."""

import contextlib
import logging
import os
import re
import sys
from collections.abc import Iterator

from mage_core.progress import Progress

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spells out the control characters that a terminal would obey."""
    return CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # While a bar is shown, rich stands in for sys.stderr and prints above it.
        print(level + printable(record.getMessage()), file=sys.stderr)


@contextlib.contextmanager
def reporting() -> Iterator[Progress]:
    from rich import console, progress

    logger, handler = logging.getLogger("mage"), _Lines()
    follower = bool(int(os.environ.get("RANK", 0)))
    logger.setLevel(logging.ERROR if follower else logging.INFO)
    logger.addHandler(handler)
    screen = console.Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=screen,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=3600,
        refresh_per_second=2,
        disable=follower or not screen.is_terminal,
    )
    shown: dict[str, progress.TaskID] = {}

    def show(job: str, done: int, total: int) -> None:
        if job not in shown:
            shown[job] = bars.add_task(job, total=total, completed=done)
        bars.update(shown[job], completed=done)
        if done == total:
            bars.remove_task(shown.pop(job))

    try:
        with bars:
            yield show
    finally:
        logger.removeHandler(handler)
