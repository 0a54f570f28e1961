"""How opponents are drawn, and the one opponent that can play any game."""

import bisect
import itertools
import random
from collections.abc import Mapping

import attrs

from mage_core.errors import UserError
from mage_core.game import GameView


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
class RandomOpponent:
    """Plays any legal action with equal chance."""

    def act(self, view: GameView, rng: random.Random) -> str:
        if not view.actions:
            raise UserError("it needs a game that lists its actions")
        return rng.choice(view.actions)
