"""Opponents that bet and call with fixed cards."""

import random
from typing import ClassVar, Self, cast

import attrs

from mage_core import GameView, Setting, UserError
from mage_plugin_kuhn.game import CARDS, KuhnPoker
from mage_plugin_openspiel import SpielView


class _Archetype:
    bets: ClassVar[tuple[str, ...]]
    calls: ClassVar[tuple[str, ...]]

    def start(self, setting: Setting) -> Self:
        if not isinstance(setting.environment, KuhnPoker):
            raise UserError("it plays only kuhn")
        return self

    def act(self, view: GameView, rng: random.Random) -> str:
        return self._move(view)

    def chances(self, view: GameView) -> dict[str, float]:
        return {self._move(view): 1.0}

    def _move(self, view: GameView) -> str:
        card = CARDS[int(cast(SpielView, view).information[0])]
        if "bet" in view.agent_moves:
            return "call" if card in self.calls else "fold"
        return "bet" if card in self.bets else "check"


@attrs.frozen
class Conservative(_Archetype):
    """Bets and calls only with a King."""

    bets = calls = ("King",)


@attrs.frozen
class Aggressive(_Archetype):
    """Always bets, and calls except with a Jack."""

    bets = CARDS
    calls = ("Queen", "King")


@attrs.frozen
class Intermediate(_Archetype):
    """Bets a King or a Queen, and calls only with a King."""

    bets = ("Queen", "King")
    calls = ("King",)
