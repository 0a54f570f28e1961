"""How opponents are drawn."""

import bisect
import itertools
import random
from collections.abc import Mapping

import attrs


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
