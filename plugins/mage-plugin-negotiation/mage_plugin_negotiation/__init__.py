"""Bargaining in free text, and an opponent that is a language model."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_negotiation.game import Negotiation
from mage_plugin_negotiation.haggler import Haggler
from mage_plugin_negotiation.llm import Llm


@hookimpl
def mage_recipes() -> dict[str, Path]:
    return {"negotiation": Path(__file__).with_name("negotiation.yaml")}


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"negotiation": Negotiation}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {"haggler": Haggler, "llm": Llm}
