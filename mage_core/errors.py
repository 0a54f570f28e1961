"""The errors that the command line shows as one message."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in a config, a command or an input file."""


class TrainingError(Exception):
    """Training can't go on without harming the weights."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Words the complaint about a name, with the nearest known one or else all of them."""
    names = sorted(known)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(names) or 'none'}."
    return f"unknown {what} {name!r}. {advice}"
