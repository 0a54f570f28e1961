"""The `vllm` engine."""

from mage_core import Engine, hookimpl
from mage_plugin_vllm.options import Vllm

__all__ = ["Vllm"]


@hookimpl
def mage_engines() -> dict[str, type[Engine]]:
    return {"vllm": Vllm}
