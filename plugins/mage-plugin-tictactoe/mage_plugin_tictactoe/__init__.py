"""Tic-Tac-Toe, and players that follow a fixed order of cells."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_tictactoe.game import TicTacToe
from mage_plugin_tictactoe.opponents import Pattern


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    ablations = {f"ablation/{path.stem}": path for path in here.glob("ablations/*.yaml")}
    return {
        "tictactoe": here / "tictactoe.yaml",
        "paper/tictactoe": here / "paper.yaml",
        "tictactoe/first-seat": here / "first-seat.yaml",
        "tictactoe/corner": here / "corner.yaml",
    } | ablations


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"tictactoe": TicTacToe}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {"pattern": Pattern}
