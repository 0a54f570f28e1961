"""Every hook, in the order that a run uses them.

A plugin is a module in the entry-point group `mage`, or a file under a config's `plugins:`. The
hooks that return mappings are each called at most once, when a name of their kind is first needed.
"""

# mypy: disable-error-code="empty-body"

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pluggy

from mage_core.protocols import (
    Engine,
    Environment,
    Normalizer,
    Opponent,
    Optimizer,
    Reflector,
    Sampler,
    Shaper,
    Tracker,
)

hookspec = pluggy.HookspecMarker("mage")
hookimpl = pluggy.HookimplMarker("mage")


@hookspec
def mage_recipes() -> Mapping[str, Path]:
    """Config files that a command or an `extends:` can name."""


@hookspec
def mage_environments() -> Mapping[str, type[Environment]]:
    """The benchmarks, for `environment:`. One starts a game for every attempt."""


@hookspec
def mage_opponents() -> Mapping[str, type[Opponent]]:
    """The entries of `population:`. One is asked whenever the other side is to move."""


@hookspec
def mage_populations() -> Mapping[str, type[Sampler]]:
    """Ways to draw opponents, for `sampler:`. One is asked at the start of each step."""


@hookspec
def mage_engines() -> Mapping[str, type[Engine]]:
    """Ways to sample the model, for `engine:`. One is asked at every turn."""


@hookspec
def mage_reflectors() -> Mapping[str, type[Reflector]]:
    """Ways to remember, for `reflector:`. One is asked between attempts."""


@hookspec
def mage_shapers() -> Mapping[str, type[Shaper]]:
    """Rewards to scores and returns, for `shaper:`. One sees each finished meta-episode."""


@hookspec
def mage_normalizers() -> Mapping[str, type[Normalizer]]:
    """Scores and returns to advantages, for `normalizer:`. One sees each step's meta-episodes."""


@hookspec
def mage_optimizers() -> Mapping[str, type[Optimizer]]:
    """Advantages to new weights, for `optimizer:`. One updates the policy once a step."""


@hookspec
def mage_trackers() -> Mapping[str, type[Tracker]]:
    """The entries of `trackers:`. Each is given the figures of every step and evaluation."""


@hookspec
def mage_step_end(run: Path, metrics: Mapping[str, Any]) -> None:
    """Called after each training step, with the run folder and its new line of metrics."""
