"""Readable names, such as `mug 2`, for the identifiers in a game file."""

from collections import Counter
from collections.abc import Iterable

ESCAPES = {"_minus_": "-", "_plus_": "+", "_dot_": ".", "_comma_": ","}


def readable(identifiers: Iterable[str]) -> dict[str, str]:
    """Things of one kind are numbered from 1, starting at the last identifier."""
    names = {}
    seen: Counter[str] = Counter()
    for identifier in sorted(identifiers, reverse=True):
        kind, placed, _ = identifier.partition("_bar_")
        if placed:
            kind += "basin" * ("basin" in identifier)
            seen[kind] += 1
            names[identifier] = f"{kind} {seen[kind]}"
        else:
            for escape, character in ESCAPES.items():
                kind = kind.replace(escape, character)
            names[identifier] = f"{kind} "
    return names
