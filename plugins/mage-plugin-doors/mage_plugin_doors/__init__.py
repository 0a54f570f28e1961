"""A game in which the first attempt must give up reward to learn something."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_doors.game import Doors
from mage_plugin_doors.keeper import Keeper

RECIPES = Path(__file__).with_name("recipes")


@hookimpl
def mage_recipes() -> dict[str, Path]:
    studies = {f"doors/{path.stem}": path for path in RECIPES.glob("*.yaml")}
    return {"doors": Path(__file__).with_name("doors.yaml"), **studies}


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"doors": Doors}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {"keeper": Keeper}
