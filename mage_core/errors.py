"""The errors that the command line shows as one message."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator


class UserError(Exception):
    """A mistake in a config, a command or an input file."""


class TrainingError(Exception):
    """A run or an evaluation can't go on, through no mistake in its config."""


@contextlib.contextmanager
def out_of_memory(advice: str) -> Iterator[None]:
    """Words a failed allocation, on a GPU or a CPU, as the setting to change."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or re.search("out of memory|allocate memory", str(error)):
            raise TrainingError(f"out of memory {advice}") from error
        raise


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Words the complaint about a name, with the nearest known one or else all of them."""
    names = sorted(known)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(names) or 'none'}."
    return f"unknown {what} {name!r}. {advice}"
