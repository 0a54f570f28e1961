"""OpenSpiel's two-player, turn-based games, and what other plugins need to build on them."""

from mage_core import Environment, hookimpl
from mage_plugin_openspiel.environment import OpenSpiel, SpielEnvironment, spiel_game
from mage_plugin_openspiel.match import Match, SpielView
from mage_plugin_openspiel.solver import SolvedEnvironment

__all__ = ["Match", "SolvedEnvironment", "SpielEnvironment", "SpielView", "spiel_game"]


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"openspiel": OpenSpiel}
