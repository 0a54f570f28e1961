"""Kuhn Poker, and its three scripted opponents."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_kuhn.game import KuhnPoker
from mage_plugin_kuhn.opponents import Aggressive, Conservative, Intermediate


@hookimpl
def mage_recipes() -> dict[str, Path]:
    return {"kuhn": Path(__file__).with_name("kuhn.yaml")}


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
