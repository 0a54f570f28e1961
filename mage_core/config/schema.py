"""The keys of a config, with their types, ranges and defaults."""

import re
from typing import Any, Literal, TypeAlias, get_args

import attrs
from attrs.validators import ge, gt, le, lt

from mage_core.generation import Sampling
from mage_core.model import ModelOptions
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


@attrs.frozen
class Member:
    """An entry of the population. A config writes its keys beside the opponent's own."""

    opponent: Opponent
    weight: float = attrs.field(default=1.0, validator=ge(0))
    label: str = ""
    """Names it in results, and keeps it apart in normalization."""


@attrs.frozen
class Episodes:
    attempts: int = attrs.field(default=3, validator=ge(1))
    retry: Literal["same", "fresh"] = "same"
    stop_on_success: bool = True


@attrs.frozen
class Rollout:
    actions: Literal["text", "legal"] = "legal"
    temperature: float = attrs.field(default=1.0, validator=gt(0))
    observations: int | None = attrs.field(default=None, validator=attrs.validators.optional(ge(1)))
    max_prompt_tokens: int = attrs.field(default=4096, validator=ge(1))
    max_response_tokens: int = attrs.field(default=64, validator=ge(1))
    memory_tokens: int = attrs.field(default=2048, validator=ge(0))
    invalid_penalty: float = attrs.field(default=0.5, validator=ge(0))
    length_penalty: float = attrs.field(default=0.0, validator=ge(0))
    workers: int = attrs.field(default=0, validator=[ge(0), le(1024)])
    timeout: float = attrs.field(default=600.0, validator=[gt(0), le(10**6)])
    max_failures: float = attrs.field(default=0.5, validator=[ge(0), lt(1)])


@attrs.frozen
class Templates:
    """Jinja sources that replace the built-in prompts."""

    play: str | None = None
    reflect: str | None = None
    transcript: str | None = None


@attrs.frozen
class Train:
    steps: int = attrs.field(default=40, validator=ge(1))
    groups: int = attrs.field(default=12, validator=ge(1))
    group_size: int = attrs.field(default=8, validator=ge(1))
    mix_opponents: bool = False
    overlap: bool = False
    checkpoint_every: int = attrs.field(default=10, validator=ge(1))
    keep_checkpoints: int = attrs.field(default=2, validator=ge(1))


Control: TypeAlias = Literal["no_memory", "other_memory"]


def _named_as_files(section: object, key: object, suites: dict[str, Any]) -> None:
    for name in suites:
        if not re.fullmatch(r"[\w -]+", name) or name in get_args(Control):
            raise ValueError(f"{name!r} can't name a suite: use letters, digits, spaces, - and _")


@attrs.frozen
class Eval:
    tasks: int = attrs.field(default=128, validator=ge(1))
    attempts: int = attrs.field(default=3, validator=ge(1))
    split: str = "test"
    every: int = attrs.field(default=10, validator=ge(0))
    temperature: float = attrs.field(default=0.7, validator=ge(0))
    top_p: float = attrs.field(default=0.8, validator=[gt(0), le(1)])
    top_k: int = attrs.field(default=20, validator=ge(0))
    controls: tuple[Control, ...] = get_args(Control)
    wave: int = attrs.field(default=8, validator=ge(1))
    suites: dict[str, dict[str, Any]] = attrs.field(factory=dict, validator=_named_as_files)

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.top_k)


@attrs.frozen(kw_only=True)
class Config:
    plugins: tuple[str, ...] = ()
    method: str = "mage"
    seed: int = 0
    model: ModelOptions = attrs.Factory(ModelOptions)
    environment: Environment | None = None
    population: tuple[Member, ...] = ()
    sampler: Sampler
    episodes: Episodes = Episodes()
    rollout: Rollout = Rollout()
    prompts: Templates = Templates()
    reflector: Reflector
    shaper: Shaper
    normalizer: Normalizer
    optimizer: Optimizer | None = None
    engine: Engine
    train: Train = Train()
    eval: Eval = Eval()
    trackers: tuple[Tracker, ...] = ()
    ablate: dict[str, Any] = attrs.Factory(dict)
