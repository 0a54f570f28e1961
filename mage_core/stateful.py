"""The components of a config whose state crosses tasks."""

from mage_core.config.schema import Config
from mage_core.protocols import Stateful


def stateful_parts(config: Config) -> dict[str, Stateful]:
    opponents = {f"opponent {member.label}": member.opponent for member in config.population}
    parts = {"sampler": config.sampler, "reflector": config.reflector, **opponents}
    return {name: part for name, part in parts.items() if isinstance(part, Stateful)}
