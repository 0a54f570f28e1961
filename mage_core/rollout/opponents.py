"""Opponents that can play any game: at random, or by changing how others play."""

import random
from collections.abc import Mapping, Sequence
from typing import cast

import attrs
from attrs.validators import ge, le

from mage_core.errors import UserError
from mage_core.game import GameView
from mage_core.protocols import (
    MaybeAsync,
    Opponent,
    Player,
    PlayerSource,
    Scripted,
    Setting,
    resolved,
)


async def started(opponent: Opponent, setting: Setting) -> Player:
    """The player that an opponent is for one meta-episode."""
    if hasattr(opponent, "start"):
        return await resolved(cast(PlayerSource, opponent).start(setting))
    return opponent


@attrs.frozen
class Random:
    """Plays any legal action with equal chance."""

    def act(self, view: GameView, rng: random.Random) -> str:
        return rng.choice(_listed(view))

    def chances(self, view: GameView) -> Mapping[str, float]:
        return dict.fromkeys(_listed(view), 1 / len(_listed(view)))


@attrs.frozen
class Noisy:
    """Plays like another opponent, but now and then at random."""

    opponent: Opponent
    """Any opponent, by its name or with options."""
    noise: float = attrs.field(default=0.1, validator=[ge(0), le(1)])
    """The chance of a random legal action, at each move."""

    async def start(self, setting: Setting) -> Player:
        return attrs.evolve(self, opponent=await started(self.opponent, setting))

    def act(self, view: GameView, rng: random.Random) -> MaybeAsync[str]:
        player = Random() if rng.random() < self.noise else cast(Player, self.opponent)
        return player.act(view, rng)

    def chances(self, view: GameView) -> Mapping[str, float] | None:
        usual = self.opponent.chances(view) if isinstance(self.opponent, Scripted) else None
        return usual and {
            action: self.noise * chance + (1 - self.noise) * usual.get(action, 0)
            for action, chance in Random().chances(view).items()
        }


@attrs.frozen
class Switch:
    """Plays like one opponent for the first attempts, and then like another."""

    first: Opponent
    """Any opponent, by its name or with options."""
    then: Opponent
    """The one that takes over."""
    after: int = attrs.field(default=1, validator=ge(1))
    """The number of attempts that `first` plays."""

    async def start(self, setting: Setting) -> Player:
        first, then = [await started(each, setting) for each in (self.first, self.then)]
        return attrs.evolve(self, first=first, then=then)

    def act(self, view: GameView, rng: random.Random) -> MaybeAsync[str]:
        player = self.first if len(view.earlier) < self.after else self.then
        return cast(Player, player).act(view, rng)


def _listed(view: GameView) -> Sequence[str]:
    if not view.actions:
        raise UserError("it needs a game that lists its actions")
    return view.actions
