"""The scripted seller."""

import random
from typing import Self, cast

import attrs
from attrs.validators import ge, le

from mage_core import GameView, Setting, UserError
from mage_plugin_negotiation.game import Negotiation, SellerView


@attrs.frozen
class Haggler:
    """A seller who comes down from the full price towards its cost, by a fixed share each round."""

    concession: float = attrs.field(default=0.3, validator=[ge(0), le(1)])
    """The share of its remaining margin that it gives up in a round."""

    def start(self, setting: Setting) -> Self:
        if not isinstance(setting.environment, Negotiation):
            raise UserError("it plays only negotiation")
        return self

    def act(self, view: GameView, rng: random.Random) -> str:
        view = cast(SellerView, view)
        if view.bid is None:
            return f"It costs {view.ask:g}."
        ask = round(view.ask - self.concession * (view.ask - view.cost))
        return "Accept." if view.bid >= ask else f"I could do {ask}."
