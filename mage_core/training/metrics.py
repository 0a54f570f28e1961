"""What a step's meta-episodes say about the run."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from mage_core.credit.normalizers import anchors_of
from mage_core.evaluation.results import Results
from mage_core.protocols import Normalizer
from mage_core.trajectory import MetaEpisode


def measure(
    episodes: Sequence[MetaEpisode], normalizer: Normalizer, attempts: int
) -> dict[str, Any]:
    results = Results.of(episodes, attempts)
    turns = [turn for episode in episodes for turn in episode.turns]
    plays = [turn for turn in turns if turn.kind == "play"]
    within = getattr(normalizer, "anchors", None) == "within"
    company = Counter(
        (normalizer.peers(episode), anchor)
        for episode in episodes
        for anchor in anchors_of(episode, within)
    )
    return {
        "turns": len(turns),
        "tokens": sum(len(t.response.prompt_ids) + len(t.response.response_ids) for t in turns),
        "reward": fmean(outcome.reward for episode in episodes for outcome in episode.outcomes),
        "reward_by_attempt": [attempt.reward for attempt in results.attempts],
        "success_by_attempt": [attempt.success for attempt in results.attempts],
        "reward_by_opponent": {
            label: [attempt.reward for attempt in attempts]
            for label, attempts in results.by_opponent.items()
        },
        "invalid": results.invalid,
        "invalid_actions": fmean(turn.invalid for turn in plays),
        "truncated": fmean(turn.response.truncated for turn in turns),
        "zero_advantage": fmean(turn.advantage == 0 for turn in turns),
        "alone_on_anchor": sum(size == 1 for size in company.values()) / len(turns),
        "overflowed": results.overflowed,
        "forgotten": results.forgotten,
    }
