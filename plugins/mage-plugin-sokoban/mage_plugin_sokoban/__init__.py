"""Sokoban for MAGE, with generated rooms and level files."""

from pathlib import Path

from mage_core import Environment, hookimpl
from mage_plugin_sokoban.environment import Sokoban


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    return {
        "sokoban": here / "sokoban.yaml",
        "paper/sokoban": here / "paper.yaml",
        "sokoban/boxes": here / "boxes.yaml",
    }


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"sokoban": Sokoban}
