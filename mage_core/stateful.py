"""The components of a config whose state crosses tasks."""

from collections.abc import Iterator
from typing import Any

import attrs

from mage_core.config.schema import Config
from mage_core.protocols import Stateful


def stateful_parts(config: Config) -> dict[str, Stateful]:
    opponents = {f"opponent {member.label}": member.opponent for member in config.population}
    parts = {"sampler": config.sampler, "reflector": config.reflector, **opponents}
    return dict(found for name, part in parts.items() for found in _within(name, part))


def _within(name: str, part: Any) -> Iterator[tuple[str, Stateful]]:
    """One that has no state may wrap others that do."""
    if isinstance(part, Stateful):
        yield name, part
    elif attrs.has(type(part)):
        for field in attrs.fields(type(part)):
            yield from _within(f"{name}/{field.name}", getattr(part, field.name))
