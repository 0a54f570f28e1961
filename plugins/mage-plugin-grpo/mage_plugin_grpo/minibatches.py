"""Cuts a step's turns into minibatches, and each minibatch into every rank's packs."""

from collections.abc import Sequence

import attrs

from mage_core import Lesson, Response, Team, Turn
from mage_core.policy import Pack, in_tree_order, packs, shares

_FILLER = Turn(attempt=0, kind="play", response=Response("", (0,), (0,), (0.0,)))


@attrs.frozen(eq=False)
class Minibatch:
    packs: list[Pack]
    """This rank's."""
    fillers: list[Pack]
    """Packs that count for nothing. FSDP needs every rank to run equally many."""
    turns: int
    tokens: int
    """Unforced ones. Like `turns`, counted over all ranks and before any turn is skipped."""


def minibatches(
    lesson: Lesson, size: int | None, budget: int, team: Team, skip_neutral: bool
) -> list[Minibatch]:
    """The same whatever the number of ranks. A budget of 0 gives one row a turn."""
    turns = in_tree_order(turn for episode in lesson.episodes for turn in episode.turns)
    count = -(-len(turns) // (size or len(turns) or 1))
    # Even cuts, so that no few leftover turns get a whole step of their own.
    cuts = [turns[n * len(turns) // count : (n + 1) * len(turns) // count] for n in range(count)]
    lesson.rng.shuffle(cuts)
    return [_minibatch(cut, budget, team, skip_neutral) for cut in cuts]


def _minibatch(turns: Sequence[Turn], budget: int, team: Team, skip_neutral: bool) -> Minibatch:
    needed = [turn for turn in turns if turn.advantage or not skip_neutral]
    share = shares(needed, team.size, not budget)[team.rank] if team.size > 1 else needed
    own = list(packs(share, budget))
    fillers = list(packs([_FILLER], 0)) * (max(team.gather(len(own))) - len(own))
    return Minibatch(own, fillers, len(turns), sum(len(turn.response.unforced) for turn in turns))
