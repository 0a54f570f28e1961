"""ALFWorld's household games for MAGE, on TextWorld."""

from pathlib import Path

from mage_core import Environment, hookimpl
from mage_plugin_alfworld.environment import AlfWorld


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    return {
        "alfworld": here / "alfworld.yaml",
        "paper/alfworld": here / "paper.yaml",
        "alfworld/fetch": here / "fetch.yaml",
    }


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"alfworld": AlfWorld}
