"""Tic-Tac-Toe in words. Cells are 0 to 8, by rows."""

import random
from typing import Literal

import attrs
from attrs.validators import ge, gt

from mage_plugin_openspiel import Match, SolvedEnvironment

MARKS = "XO"
REMARKS = ("keep the plan", "change the plan")


@attrs.frozen(kw_only=True)
class TicTacToe(SolvedEnvironment):
    """One game of Tic-Tac-Toe, for a reward of 10, 0 or -10."""

    reward_scale: float = attrs.field(default=10.0, validator=gt(0))
    max_turns: int = attrs.field(default=8, validator=ge(1))
    show: Literal["board", "moves"] = "board"
    """`moves` tells only the opponent's last move, in a fraction of the tokens."""

    rules = "Tic-Tac-Toe. The rows of cells are 012, 345 and 678. X starts. Three in a line win."

    def spiel_name(self) -> str:
        return "tic_tac_toe"

    def match(self, player: int, rng: random.Random) -> Match:
        wording = Board if self.show == "board" else Moves
        return wording(self.spiel, player, self.reward_scale, rng)


class Board(Match):
    def describe(self, player: int) -> str:
        marks = {cell: MARKS[mover] for mover, cell in self.moves}
        rows = (" ".join(marks.get(cell, cell) for cell in row) for row in ("012", "345", "678"))
        return "\n".join([*rows, self.verdict(player) or f"You are {MARKS[player]}"])

    def verdict(self, player: int) -> str | None:
        if not self.state.is_terminal():
            return None
        return {1: "You win", 0: "Draw", -1: "You lose"}[self.state.returns()[player]]

    def name(self, action: int) -> str:
        return str(action)

    def anchor(self) -> str:
        return str(self.state)

    def remarks(self) -> tuple[str, ...]:
        return REMARKS


class Moves(Board):
    def describe(self, player: int) -> str:
        told = [MARKS[mover] + cell for mover, cell in self.moves[-1:] if mover != player]
        return " ".join([*told, self.verdict(player) or MARKS[player]])
