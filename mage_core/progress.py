"""How long jobs report their progress."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told a job's name, how much of it is done, and how much there is."""


def silent(job: str, done: int, total: int) -> None:
    pass
