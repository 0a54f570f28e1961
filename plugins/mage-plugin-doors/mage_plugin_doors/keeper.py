"""The opponent."""

import random

import attrs
from attrs.validators import in_

from mage_core import GameView
from mage_plugin_doors.game import DOORS, PRIZES


@attrs.frozen
class Keeper:
    """Always hides the same prize behind the same door."""

    door: str = attrs.field(default="A", validator=in_(DOORS))
    """From `A` to `E`."""
    prize: int = attrs.field(default=1, validator=in_(PRIZES))
    """1, 10 or 100."""

    def act(self, view: GameView, rng: random.Random) -> str:
        return self._hiding

    def chances(self, view: GameView) -> dict[str, float]:
        return {self._hiding: 1.0}

    @property
    def _hiding(self) -> str:
        return f"{self.prize} behind {self.door}"
