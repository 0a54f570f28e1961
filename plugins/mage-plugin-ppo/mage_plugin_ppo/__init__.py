"""The `ppo` optimizer."""

from mage_core import Optimizer, hookimpl
from mage_plugin_ppo.options import Ppo


@hookimpl
def mage_optimizers() -> dict[str, type[Optimizer]]:
    return {"ppo": Ppo}
