"""Any text environment with Gymnasium's `reset` and `step`."""

from mage_core import Environment, hookimpl
from mage_plugin_gymnasium.environment import Gymnasium


@hookimpl
def mage_environments() -> dict[str, type[Environment]]:
    return {"gymnasium": Gymnasium}
