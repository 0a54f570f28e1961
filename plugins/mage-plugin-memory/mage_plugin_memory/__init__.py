"""Reflectors whose memory crosses tasks, and is found by embedding."""

from mage_core import Reflector, hookimpl
from mage_plugin_memory.a_mem import AMem
from mage_plugin_memory.memento import Memento


@hookimpl
def mage_reflectors() -> dict[str, type[Reflector]]:
    return {"a-mem": AMem, "memento": Memento}
