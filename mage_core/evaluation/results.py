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


@attrs.frozen
class Results:
    attempts: list[AttemptResult]
    by_opponent: dict[str, list[AttemptResult]]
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
        return cls(
            _by_attempt(episodes, attempts),
            {
                label: _by_attempt([e for e in episodes if e.opponent == label], attempts)
                for label in labels
            },
            fmean(turn.invalid for turn in turns),
            sum(turn.response.overflow for turn in turns),
            sum(episode.forgotten for episode in episodes),
        )


@attrs.frozen
class Evaluation(Results):
    controls: dict[str, Results]
    suites: dict[str, Evaluation] = attrs.Factory(dict)


def _by_attempt(episodes: Sequence[MetaEpisode], attempts: int) -> list[AttemptResult]:
    results = []
    for n in range(attempts):
        played = [episode.outcomes[n] for episode in episodes if len(episode.outcomes) > n]
        so_far = fmean(any(o.success for o in episode.outcomes[: n + 1]) for episode in episodes)
        success = fmean(outcome.success for outcome in played) if played else None
        reward = fmean(outcome.reward for outcome in played) if played else None
        results.append(AttemptResult(len(played), success, reward, so_far))
    return results
