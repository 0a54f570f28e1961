"""Normalizers turn scores and returns into advantages, by comparing a turn with its peers."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Literal

import attrs
from attrs.validators import ge

from mage_core.trajectory import MetaEpisode


@attrs.frozen
class Batch:
    """Compares a turn with all turns of the step."""

    step_weight: float = attrs.field(default=1.0, validator=ge(0))
    """Weight of the comparison among turns on one anchor: 1 is GiGPO, and 0 is GRPO."""
    scale: Literal["none", "std"] = "none"
    """`std` also divides by the standard deviation."""
    anchors: Literal["across", "within"] = "across"
    """Whether turns of different attempts may share an anchor."""

    def peers(self, episode: MetaEpisode) -> Hashable:
        return None

    def normalize(self, episodes: Sequence[MetaEpisode]) -> list[MetaEpisode]:
        turns = [turn for episode in episodes for turn in episode.turns]
        peers = [self.peers(episode) for episode in episodes for _ in episode.turns]
        anchors = [a for episode in episodes for a in anchors_of(episode, self.anchors == "within")]
        overall = self._center([turn.score - turn.penalty for turn in turns], peers)
        stepwise = self._center(
            [turn.return_ for turn in turns], [*zip(peers, anchors, strict=True)]
        )
        credited = (
            attrs.evolve(turn, advantage=a + self.step_weight * b)
            for turn, a, b in zip(turns, overall, stepwise, strict=True)
        )
        return [attrs.evolve(e, turns=tuple(next(credited) for _ in e.turns)) for e in episodes]

    def _center(self, values: Sequence[float], keys: Sequence[Hashable]) -> list[float]:
        sets = defaultdict(list)
        for value, key in zip(values, keys, strict=True):
            sets[key].append(value)
        moments = {key: self._moments(members) for key, members in sets.items()}
        return [(v - moments[k][0]) * moments[k][1] for v, k in zip(values, keys, strict=True)]

    def _moments(self, values: Sequence[float]) -> tuple[float, float]:
        """The mean, and the factor for differences from it."""
        # Equal rewards, added up in another order, differ in their last digits.
        if math.isclose(min(values), max(values), rel_tol=1e-12, abs_tol=1e-12):
            return min(values), 0.0
        mean = math.fsum(values) / len(values)
        if self.scale == "none":
            return mean, 1.0
        variance = math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)
        return mean, 1 / (math.sqrt(variance) + 1e-6)


@attrs.frozen
class PerGroup(Batch):
    """Compares a turn with those of its group, whatever the opponent."""

    def peers(self, episode: MetaEpisode) -> Hashable:
        return episode.group


@attrs.frozen
class PerOpponent(Batch):
    """Compares a turn with those of its group that met the same opponent (MAGE)."""

    def peers(self, episode: MetaEpisode) -> Hashable:
        return episode.group, episode.opponent


def anchors_of(episode: MetaEpisode, within: bool) -> Iterator[Hashable]:
    """Each turn's anchor, or else its number in the attempt. All reflections share one."""
    played: Counter[int] = Counter()
    for turn in episode.turns:
        anchor = None
        if turn.kind == "play":
            anchor = played[turn.attempt] if turn.anchor is None else turn.anchor
            played[turn.attempt] += 1
        yield (turn.attempt, anchor) if within else anchor
