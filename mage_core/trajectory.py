"""Turns and meta-episodes: the frozen data that flows from rollouts to the optimizer."""

from typing import Any, Literal

import attrs

from mage_core.generation import Response


@attrs.frozen(kw_only=True)
class Turn:
    attempt: int
    """Counted from 0. A reflection belongs to the attempt after it."""
    kind: Literal["play", "reflect"]
    anchor: str | None = None
    reward: float = 0.0
    penalty: float = 0.0

    observation: str = ""
    answer: str = ""
    """The action or remark that was read from the response."""
    invalid: bool = False
    response: Response = attrs.Factory(Response)

    # A shaper sets these four, and a normalizer the last.
    score: float = 0.0
    shaped_reward: float = 0.0
    discount: float = 1.0
    """Applies to the next turn's return."""
    return_: float = 0.0
    advantage: float = 0.0


@attrs.frozen
class Entry:
    """One piece of memory."""

    attempt: int
    """The attempt that it is about."""
    kind: str
    """`transcript`, `remark`, `recalled` (from another task), or a reflector's own."""
    text: str
    data: dict[str, Any] | None = attrs.field(default=None, hash=False)
    """JSON data for the reflector's own use. No prompt shows it."""


@attrs.frozen
class Outcome:
    """How one attempt ended."""

    task: str
    reward: float
    success: bool | None
    observation: str
    category: str | None = None
    winnable: bool | None = None
    measures: dict[str, float] = attrs.Factory(dict)
    draw: bool | None = None
    memory: tuple[Entry, ...] = ()
    """What its prompts held."""
    learned: tuple[Entry, ...] = ()
    """What an `Archive` added to memory after it."""


@attrs.frozen(kw_only=True)
class MetaEpisode:
    group: str
    opponent: str | None
    """The label of its entry in the population."""
    turns: tuple[Turn, ...]
    outcomes: tuple[Outcome, ...] = ()
    forgotten: int = 0
    """Memory entries that were dropped to stay within the budget."""
    failure: str | None = None
    """Why its environment or opponent broke it off. It then has no turns, and is never scored."""

    def until_success(self) -> "MetaEpisode":
        """What it would have been, had it stopped at its first success."""
        last = next((n for n, o in enumerate(self.outcomes) if o.success), len(self.outcomes))
        turns = tuple(turn for turn in self.turns if turn.attempt <= last)
        return attrs.evolve(self, turns=turns, outcomes=self.outcomes[: last + 1])
