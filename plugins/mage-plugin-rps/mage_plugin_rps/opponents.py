"""Opponents whose habits show over a few throws."""

import random
from typing import Literal

import attrs
from attrs.validators import ge, le

from mage_core import GameView
from mage_plugin_rps.game import BEATEN_BY, THROWS


@attrs.frozen
class _Habit:
    slip: float = attrs.field(default=0.0, validator=[ge(0), le(1)])
    """Chance of a random throw instead."""

    def act(self, view: GameView, rng: random.Random) -> str:
        usual = self._usual_in(view)
        return rng.choice(THROWS) if usual is None or rng.random() < self.slip else usual

    def chances(self, view: GameView) -> dict[str, float]:
        usual = self._usual_in(view)
        slip = 1 if usual is None else self.slip
        return {throw: slip / 3 + (1 - slip) * (throw == usual) for throw in THROWS}

    def _usual_in(self, view: GameView) -> str | None:
        own = [move for attempt in view.earlier for move in attempt.own_moves]
        agent = [move for attempt in view.earlier for move in attempt.agent_moves]
        return self.usual(own, agent)

    def usual(self, own: list[str], agent: list[str]) -> str | None:
        raise NotImplementedError


@attrs.frozen
class Favourite(_Habit):
    """Always makes the same throw."""

    throw: Literal["rock", "paper", "scissors"] = "rock"
    """`rock`, `paper` or `scissors`."""

    def usual(self, own: list[str], agent: list[str]) -> str | None:
        return self.throw


@attrs.frozen
class Cycle(_Habit):
    """Goes round rock, paper and scissors, from a random start."""

    def usual(self, own: list[str], agent: list[str]) -> str | None:
        return BEATEN_BY[own[-1]] if own else None


@attrs.frozen
class Copycat(_Habit):
    """Repeats the agent's previous throw."""

    def usual(self, own: list[str], agent: list[str]) -> str | None:
        return agent[-1] if agent else None


@attrs.frozen
class Counter(_Habit):
    """Throws what would have beaten the agent's previous throw."""

    def usual(self, own: list[str], agent: list[str]) -> str | None:
        return BEATEN_BY[agent[-1]] if agent else None
