"""What an evaluation found."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

import attrs

from mage_core.trajectory import MetaEpisode


@attrs.frozen
class AttemptResult:
    played: int
    success: float | None
    """Like `reward`, a mean over the meta-episodes that played this attempt, if any did."""
    reward: float | None
    success_so_far: float
    """The share of all meta-episodes with a success in this attempt or an earlier one."""
    measures: dict[str, float]


@attrs.frozen
class Results:
    attempts: list[AttemptResult]
    by_opponent: dict[str, list[AttemptResult]]
    by_category: dict[str, list[AttemptResult]]
    ceiling: dict[str, float] | None
    """The best `success` that any play could have on these tasks, where that is known."""
    invalid: float
    """The share of turns with no valid action or remark."""
    overflowed: int
    """Turns whose prompt was too long."""
    forgotten: int
    """Memory entries that were dropped."""

    @classmethod
    def of(cls, episodes: Sequence[MetaEpisode], attempts: int) -> Results:
        turns = [turn for episode in episodes for turn in episode.turns]
        labels = sorted({episode.opponent for episode in episodes if episode.opponent})
        firsts = [episode.outcomes[0] for episode in episodes]
        categories = sorted({outcome.category for outcome in firsts if outcome.category})
        known = any(outcome.winnable is not None for outcome in firsts)
        return cls(
            _by_attempt(episodes, attempts),
            {
                label: _by_attempt([e for e in episodes if e.opponent == label], attempts)
                for label in labels
            },
            {category: _by_attempt(episodes, attempts, category) for category in categories},
            {"success": fmean(o.winnable is not False for o in firsts)} if known else None,
            fmean(turn.invalid for turn in turns),
            sum(turn.response.overflow for turn in turns),
            sum(episode.forgotten for episode in episodes),
        )


@attrs.frozen
class Evaluation(Results):
    controls: dict[str, Results]
    suites: dict[str, Evaluation] = attrs.Factory(dict)


def _by_attempt(
    episodes: Sequence[MetaEpisode], attempts: int, category: str | None = None
) -> list[AttemptResult]:
    """With a category, a meta-episode counts for `success_so_far` by its first task."""
    begun = [e for e in episodes if category in (None, e.outcomes[0].category)]
    results = []
    for n in range(attempts):
        played = [
            o for e in episodes for o in e.outcomes[n : n + 1] if category in (None, o.category)
        ]
        names = sorted({name for outcome in played for name in outcome.measures})
        results.append(
            AttemptResult(
                len(played),
                fmean(outcome.success for outcome in played) if played else None,
                fmean(outcome.reward for outcome in played) if played else None,
                fmean(any(o.success for o in episode.outcomes[: n + 1]) for episode in begun),
                {
                    name: fmean(o.measures[name] for o in played if name in o.measures)
                    for name in names
                },
            )
        )
    return results
