"""A game in which the first attempt must give up reward to learn something."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_doors.game import Doors
from mage_plugin_doors.keeper import Keeper


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    studies = {f"doors/{path.stem}": path for path in here.glob("studies/*.yaml")}
    return {"doors": here / "doors.yaml"} | studies


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"doors": Doors}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {"keeper": Keeper}
