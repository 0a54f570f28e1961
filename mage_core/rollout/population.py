"""How opponents are drawn."""

import bisect
import itertools
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import attrs
from attrs.validators import ge, gt, le, lt

from mage_core.trajectory import MetaEpisode


@attrs.frozen
class Weighted:
    """Draws opponents by their fixed weights, each as near to its share as the count allows."""

    def draw(self, weights: Mapping[str, float], count: int, rng: random.Random) -> list[str]:
        labels = [label for label, weight in weights.items() if weight > 0]
        *edges, total = itertools.accumulate(weights[label] for label in labels)
        offset = rng.random()
        drawn = [labels[bisect.bisect(edges, (n + offset) / count * total)] for n in range(count)]
        rng.shuffle(drawn)
        return drawn


@attrs.frozen
class Hardest:
    """Favours the opponents against which the agent earns least."""

    power: float = attrs.field(default=2.0, validator=ge(0))
    """Sharpens the preference. 0 gives the fixed weights."""
    floor: float = attrs.field(default=0.1, validator=[gt(0), le(1)])
    """The share of its weight that the easiest opponent keeps, so that it is still measured."""
    memory: float = attrs.field(default=0.8, validator=[ge(0), lt(1)])
    """How much of an opponent's running mean stays at each step that meets it."""
    _earned: dict[str, float] = attrs.field(init=False, factory=dict, eq=False, repr=False)

    def draw(self, weights: Mapping[str, float], count: int, rng: random.Random) -> list[str]:
        earned = {label: self._earned[label] for label in weights if label in self._earned}
        worst, best = min(earned.values(), default=0), max(earned.values(), default=0)

        def favour(label: str) -> float:
            # One that has not been met counts as the hardest.
            hardness = (best - earned.get(label, worst)) / (best - worst) if best > worst else 1
            return float(self.floor + (1 - self.floor) * hardness**self.power)

        return Weighted().draw({n: w * favour(n) for n, w in weights.items()}, count, rng)

    def absorb(self, episodes: Sequence[MetaEpisode]) -> None:
        rewards = defaultdict(list)
        for episode in episodes:
            rewards[str(episode.opponent)].append(fmean(o.reward for o in episode.outcomes))
        for label, each in rewards.items():
            old = self._earned.get(label, fmean(each))
            self._earned[label] = self.memory * old + (1 - self.memory) * fmean(each)

    def state_dict(self) -> dict[str, Any]:
        return dict(self._earned)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._earned.clear()
        self._earned.update(state)
