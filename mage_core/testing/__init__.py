"""Checks that a plugin keeps its promises. An `AssertionError` names the broken one."""

from mage_core.testing.games import check_environment, check_opponent, check_reflector
from mage_core.testing.learning import (
    check_engine,
    check_normalizer,
    check_optimizer,
    check_sampler,
    check_shaper,
)
from mage_core.testing.options import check_options

__all__ = [
    "check_engine",
    "check_environment",
    "check_normalizer",
    "check_opponent",
    "check_optimizer",
    "check_options",
    "check_reflector",
    "check_sampler",
    "check_shaper",
]
