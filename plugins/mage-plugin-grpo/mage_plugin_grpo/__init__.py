"""The `grpo` optimizer."""

from mage_core import Optimizer, hookimpl
from mage_plugin_grpo.options import Grpo

__all__ = ["Grpo"]


@hookimpl
def mage_optimizers() -> dict[str, type[Optimizer]]:
    return {"grpo": Grpo}
