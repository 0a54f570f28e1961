"""Rock-paper-scissors, and opponents with habits."""

from pathlib import Path

from mage_core import Environment, Opponent, hookimpl
from mage_plugin_rps.game import RockPaperScissors
from mage_plugin_rps.opponents import Copycat, Counter, Cycle, Favourite


@hookimpl
def mage_recipes() -> dict[str, Path]:
    here = Path(__file__).parent
    studies = {f"rps/{path.stem}": path for path in here.glob("studies/*.yaml")}
    return {"quickstart": here / "quickstart.yaml"} | studies


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"rps": RockPaperScissors}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {
        "rps-favourite": Favourite,
        "rps-cycle": Cycle,
        "rps-copycat": Copycat,
        "rps-counter": Counter,
    }
