"""WebShop for MAGE, with no Java, web server or browser."""

from pathlib import Path

from mage_core import Environment, hookimpl
from mage_plugin_webshop.environment import WebShop


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    return {
        "webshop": here / "webshop.yaml",
        "paper/webshop": here / "paper.yaml",
        "webshop/outline": here / "outline.yaml",
    }


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"webshop": WebShop}
