"""The scripted Tic-Tac-Toe player."""

import random
from typing import Self

import attrs

from mage_core import GameView, Setting, UserError
from mage_plugin_tictactoe.game import TicTacToe


def _cells(order: str) -> str:
    """Puts back the leading 0 that YAML drops from an unquoted order."""
    if sorted(order.zfill(9)) != list("012345678"):
        raise ValueError(f"'order' must name each cell from 0 to 8 once, unlike {order}")
    return order.zfill(9)


@attrs.frozen
class Pattern:
    """Takes the first free cell of a fixed order."""

    order: str = attrs.field(default="402681357", converter=_cells)
    """The cells, from 0 to 8 by rows."""

    def start(self, setting: Setting) -> Self:
        if not isinstance(setting.environment, TicTacToe):
            raise UserError("it plays only tictactoe")
        return self

    def act(self, view: GameView, rng: random.Random) -> str:
        return self._move(view)

    def chances(self, view: GameView) -> dict[str, float]:
        return {self._move(view): 1.0}

    def _move(self, view: GameView) -> str:
        return min(view.actions or (), key=self.order.index)
