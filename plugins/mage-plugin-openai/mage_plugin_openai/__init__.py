"""The `openai` engine."""

from mage_core import Engine, hookimpl
from mage_plugin_openai.options import OpenAi

__all__ = ["OpenAi"]


@hookimpl
def mage_engines() -> dict[str, type[Engine]]:
    return {"openai": OpenAi}
