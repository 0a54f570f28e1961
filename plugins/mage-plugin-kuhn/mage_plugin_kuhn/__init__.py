"""Kuhn Poker, and its three scripted opponents."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_kuhn.game import KuhnPoker
from mage_plugin_kuhn.opponents import Aggressive, Conservative, Intermediate


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    studies = {f"kuhn/{path.stem}": path for path in here.glob("studies/*.yaml")}
    return {"kuhn": here / "kuhn.yaml", "paper/kuhn": here / "paper.yaml"} | studies


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"kuhn": KuhnPoker}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {
        "kuhn-conservative": Conservative,
        "kuhn-aggressive": Aggressive,
        "kuhn-intermediate": Intermediate,
    }
