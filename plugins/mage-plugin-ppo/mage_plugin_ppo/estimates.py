"""Generalized advantage estimation over turns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from mage_core import MetaEpisode, Turn


class Estimate(NamedTuple):
    value: float
    target: float
    advantage: float


def estimates(
    episodes: Sequence[MetaEpisode],
    value_of: Callable[[Turn], float | None],
    gae_lambda: float,
    peers: Callable[[MetaEpisode], Hashable],
) -> Iterator[tuple[Turn, Estimate]]:
    """For each turn that has a value, with its advantage centered over its peers."""
    sets: dict[Hashable, list[tuple[Turn, Estimate]]] = defaultdict(list)
    for episode in episodes:
        sets[peers(episode)].extend(_backwards(episode, value_of, gae_lambda))
    for members in filter(None, sets.values()):
        mean = fmean(estimate.advantage for _, estimate in members)
        for turn, estimate in members:
            yield turn, estimate._replace(advantage=estimate.advantage - mean)


def _backwards(
    episode: MetaEpisode, value_of: Callable[[Turn], float | None], gae_lambda: float
) -> Iterator[tuple[Turn, Estimate]]:
    """A turn with no choice has no value, and passes its return on as it is."""
    later = 0.0
    for turn in reversed(episode.turns):
        later = turn.shaped_reward - turn.penalty + turn.discount * later
        if (value := value_of(turn)) is not None:
            yield turn, Estimate(value, later, later - value)
            later = value + gae_lambda * (later - value)
