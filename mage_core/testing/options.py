"""A component's options must survive being saved with a run."""

import pickle
import types
from typing import Any

import attrs

from mage_core.config import files
from mage_core.config.convert import Converter
from mage_core.hookspecs import hookimpl
from mage_core.protocols import Stateful
from mage_core.registry import HOOKS, Registry


def require(kept: object, promise: str) -> None:
    """Unlike `assert`, it holds under `python -O`."""
    if not kept:
        raise AssertionError(promise)


def check_options(component: Any) -> None:
    """It is a frozen attrs class that comes back equal from YAML, and can go to a worker."""
    cls = type(component)
    require(attrs.has(cls), f"{cls.__name__} must be an attrs class")
    require(attrs.inspect(cls).is_frozen, f"{cls.__name__} must be frozen: use @attrs.frozen")
    converter = Converter(_registry_with(component))
    try:
        again = converter.from_options(
            files.parse(files.dump(converter.options(component)), ""), cls
        )
        sent = pickle.loads(pickle.dumps(component))
    except Exception as error:
        raise AssertionError(f"its options must survive a round trip: {error}") from error
    require(again == component == sent, f"its options must survive a round trip, unlike {again}")
    if isinstance(component, Stateful):
        state = files.parse(files.dump(component.state_dict()), "")
        again.load_state_dict(state)
        require(again.state_dict() == state, "its state must survive a round trip")


def _registry_with(component: Any) -> Registry:
    """Components inside its options may come from a plugin that isn't installed yet."""
    registry = Registry()
    known = {each.value for kind in HOOKS for each in registry.provided(kind).values()}
    inner = {type(x) for x in attrs.astuple(component, recurse=False) if attrs.has(type(x))} - known
    plugin = types.ModuleType("under test")
    for kind in HOOKS.keys() - {"recipe"}:
        setattr(plugin, HOOKS[kind], hookimpl(lambda: {cls.__qualname__: cls for cls in inner}))
    registry.add(plugin, "under test")
    return registry
