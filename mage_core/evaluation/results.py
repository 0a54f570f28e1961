"""What an evaluation found."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import Any

import attrs
import cattrs

from mage_core.evaluation import intervals
from mage_core.evaluation.intervals import Estimate
from mage_core.trajectory import MetaEpisode, Outcome


@attrs.frozen(kw_only=True)
class Figures:
    played: int
    success: float | None
    """Like `reward`, a mean over the attempts that were played, if any were."""
    reward: float | None
    intervals: dict[str, tuple[float, float] | None] = attrs.Factory(dict)
    """The 95% interval of each figure, by its name."""

    def estimate(self, name: str) -> Estimate:
        return Estimate(getattr(self, name), self.intervals.get(name))


@attrs.frozen(kw_only=True)
class AttemptResult(Figures):
    draws: float | None = None
    success_so_far: float | None
    """The share of all meta-episodes with a success in this attempt or an earlier one."""
    measures: dict[str, float]


@attrs.frozen(kw_only=True)
class Results:
    attempts: list[AttemptResult]
    overall: AttemptResult | None = None
    """All attempts together."""
    by_opponent: dict[str, list[AttemptResult]]
    by_category: dict[str, list[AttemptResult]]
    ceiling: dict[str, float] | None
    """The best `success` and `reward` that one attempt could have, where they are known."""
    invalid: float
    """The share of turns with no valid action or remark."""
    overflowed: int
    """Turns whose prompt was too long."""
    forgotten: int
    """Memory entries that were dropped."""
    failed: int = 0
    """Meta-episodes that an environment or opponent broke off. No figure counts them."""

    @classmethod
    def of(cls, played: Sequence[MetaEpisode], attempts: int) -> Results:
        episodes = [episode for episode in played if not episode.failure]
        turns = [turn for episode in episodes for turn in episode.turns]
        firsts = [episode.outcomes[0] for episode in episodes]
        known = any(outcome.winnable is not None for outcome in firsts)
        unit = unit_for(episodes)

        def by_attempt(some: list[MetaEpisode], category: str | None = None) -> list[AttemptResult]:
            return [_result(some, range(n, n + 1), unit, category) for n in range(attempts)]

        return cls(
            attempts=by_attempt(episodes),
            overall=_result(episodes, range(attempts), unit),
            by_opponent={
                label: by_attempt([e for e in episodes if e.opponent == label])
                for label in sorted({episode.opponent for episode in episodes if episode.opponent})
            },
            by_category={
                category: by_attempt(episodes, category)
                for category in sorted({outcome.category for outcome in firsts if outcome.category})
            },
            ceiling={"success": fmean(o.winnable is not False for o in firsts)} if known else None,
            invalid=fmean(turn.invalid for turn in turns),
            overflowed=sum(turn.response.overflow for turn in turns),
            forgotten=sum(episode.forgotten for episode in episodes),
            failed=len(played) - len(episodes),
        )


@attrs.frozen
class Gain:
    """Paired differences between two players, on the same tasks against the same opponents."""

    attempts: list[Figures]
    later: Figures
    """All attempts after the first together."""
    by_opponent: dict[str, Figures]
    """Like `later`."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[MetaEpisode, MetaEpisode]], attempts: int) -> Gain:
        pairs = [pair for pair in pairs if not any(episode.failure for episode in pair)]
        unit, later = unit_for([own for own, _ in pairs]), range(1, attempts)
        return cls(
            [_difference(pairs, range(n, n + 1), unit) for n in range(attempts)],
            _difference(pairs, later, unit),
            {
                label: _difference([p for p in pairs if p[0].opponent == label], later, unit)
                for label in sorted({own.opponent for own, _ in pairs if own.opponent})
            },
        )


@attrs.frozen(kw_only=True)
class Evaluation(Results):
    controls: dict[str, Results]
    gain: dict[str, Gain] = attrs.Factory(dict)
    """Over each control."""
    ceiling_by_opponent: dict[str, dict[str, float]] = attrs.Factory(dict)
    blind_ceiling: dict[str, float] | None = None
    """Like `ceiling`, for a first attempt, which can't know its opponent."""
    tokens: dict[str, int] = attrs.Factory(dict)
    """What the engines were given as `prompt` and wrote as `response`, controls included."""
    suites: dict[str, Evaluation] = attrs.Factory(dict)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Evaluation:
        return cattrs.structure(data, cls)


Unit = Callable[[MetaEpisode, int], Hashable]


def unit_for(episodes: Sequence[MetaEpisode]) -> Unit:
    """Repeats of a task are one observation, unless there is just that task to speak of."""
    if len({outcome.task for episode in episodes for outcome in episode.outcomes}) == 1:
        return lambda episode, attempt: episode.group
    return lambda episode, attempt: episode.outcomes[attempt].task


def _result(
    episodes: Sequence[MetaEpisode], attempts: range, unit: Unit, category: str | None = None
) -> AttemptResult:
    """With a category, a meta-episode counts for `success_so_far` by its first task."""
    played = [
        (unit(episode, attempts.start), outcome)
        for episode in episodes
        for outcome in episode.outcomes[attempts.start : attempts.stop]
        if category in (None, outcome.category)
    ]
    so_far = [
        (unit(episode, 0), any(o.success for o in episode.outcomes[: attempts.stop]))
        for episode in episodes
        if category in (None, episode.outcomes[0].category)
        and episode.outcomes[0].success is not None
    ]
    names = sorted({name for _, outcome in played for name in outcome.measures})
    return AttemptResult(
        played=len(played),
        measures={n: fmean(o.measures[n] for _, o in played if n in o.measures) for n in names},
        **_fields(
            success=intervals.share([(u, o.success) for u, o in played if o.success is not None]),
            draws=intervals.share([(u, o.draw) for u, o in played if o.draw is not None]),
            reward=intervals.amount([(u, o.reward) for u, o in played]),
            success_so_far=intervals.share(so_far),
        ),
    )


def _difference(
    pairs: Sequence[tuple[MetaEpisode, MetaEpisode]], attempts: range, unit: Unit
) -> Figures:
    played: list[tuple[Hashable, Outcome, Outcome]] = [
        (unit(own, attempts.start), own.outcomes[n], other.outcomes[n])
        for own, other in pairs
        for n in attempts
    ]
    wins = [(u, a.success - bool(b.success)) for u, a, b in played if a.success is not None]
    return Figures(
        played=len(played),
        **_fields(
            success=intervals.share_difference(wins),
            reward=intervals.amount([(u, a.reward - b.reward) for u, a, b in played]),
        ),
    )


def _fields(**estimates: Estimate) -> dict[str, Any]:
    means = {name: each.mean for name, each in estimates.items()}
    return means | {"intervals": {name: each.interval for name, each in estimates.items()}}
