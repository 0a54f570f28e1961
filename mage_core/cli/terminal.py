"""Safe text for a terminal, and logs and progress bars on standard error."""

import contextlib
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence

from mage_core.progress import Progress

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out the control characters that a terminal would obey."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]], left: int) -> str:
    """Aligns the first `left` columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(widths[n]) if n < left else cell.rjust(widths[n])
            for n, cell in enumerate(row)
        )
        for row in rows
    )
    return printable("\n".join(line.rstrip() for line in lines))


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
