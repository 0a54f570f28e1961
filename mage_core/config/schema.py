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
    """Its share of the draws."""
    label: str = ""
    """Names it in results, and keeps it apart in normalization."""


@attrs.frozen
class Episodes:
    attempts: int = attrs.field(default=3, validator=ge(1))
    """Of a meta-episode in training."""
    retry: Literal["same", "fresh"] = "same"
    """`same` replays the task. `fresh` draws a new task and new chance for each attempt."""
    stop_on_success: bool = True
    """Ends a meta-episode at its first success."""


@attrs.frozen
class Rollout:
    actions: Literal["text", "legal"] = "legal"
    """`legal` samples among listed actions. `text` reasons freely, and ends on a tag."""
    temperature: float = attrs.field(default=1.0, validator=gt(0))
    """In training, which never uses top-p or top-k."""
    observations: int | None = attrs.field(default=None, validator=attrs.validators.optional(ge(1)))
    """How many of the attempt's latest stay in the prompt. By default, all."""
    max_prompt_tokens: int = attrs.field(default=4096, validator=ge(1))
    """A longer prompt ends its attempt, and is counted."""
    max_response_tokens: int = attrs.field(default=64, validator=ge(1))
    """For free text."""
    memory_tokens: int = attrs.field(default=2048, validator=ge(0))
    """Beyond it the oldest entries go, and are counted."""
    invalid_penalty: float = attrs.field(default=0.5, validator=ge(0))
    """For an invalid action or a missing remark."""
    length_penalty: float = attrs.field(default=0.0, validator=ge(0))
    """At the response limit. It rises from 0 at half of that."""
    workers: int = attrs.field(default=0, validator=[ge(0), le(1024)])
    """Processes for environments and opponents. With 0, they run in the trainer's."""
    timeout: float = attrs.field(default=600.0, validator=[gt(0), le(10**6)])
    """Seconds that an environment or an opponent may take to answer."""
    max_failures: float = attrs.field(default=0.5, validator=[ge(0), lt(1)])
    """The share of a rollout's meta-episodes that may fail before the run stops."""


@attrs.frozen
class Templates:
    """Jinja sources that replace the built-in prompts."""

    play: str | None = None
    """A Jinja template, or its `.jinja` file, for each turn."""
    reflect: str | None = None
    """The same, for a reflection."""
    transcript: str | None = None
    """The same, for an attempt as memory holds it."""


@attrs.frozen
class Train:
    steps: int = attrs.field(default=40, validator=ge(1))
    """Rollouts, each with its update."""
    groups: int = attrs.field(default=12, validator=ge(1))
    """In each step."""
    group_size: int = attrs.field(default=8, validator=ge(1))
    """Meta-episodes that share a task, its chance and an opponent."""
    split: str = "train"
    """The tasks to draw from. Keep them apart from those of `eval.split`."""
    mix_opponents: bool = False
    """Draws an opponent for each meta-episode, not for each group."""
    overlap: bool = False
    """Plays the next step during the update, on the weights from before it."""
    checkpoint_every: int = attrs.field(default=10, validator=ge(1))
    """Steps. The last one and the best so far are saved too."""
    keep_checkpoints: int = attrs.field(default=2, validator=ge(1))
    """Of the newest. The best by evaluation is kept besides."""


Control: TypeAlias = Literal["no_memory", "other_memory"]


def _named_as_files(section: object, key: object, suites: dict[str, Any]) -> None:
    for name in suites:
        if not re.fullmatch(r"[\w -]+", name) or name in get_args(Control):
            raise ValueError(f"{name!r} can't name a suite: use letters, digits, spaces, - and _")


@attrs.frozen
class Eval:
    tasks: int = attrs.field(default=128, validator=ge(1))
    """Meta-episodes. Tasks repeat if the split has fewer."""
    attempts: int = attrs.field(default=3, validator=ge(1))
    """Of each meta-episode."""
    split: str = "test"
    """The tasks to draw from."""
    every: int = attrs.field(default=10, validator=ge(0))
    """Steps between evaluations. With 0, only before and after training."""
    temperature: float = attrs.field(default=0.7, validator=ge(0))
    """0 takes the likeliest token."""
    top_p: float = attrs.field(default=0.8, validator=[gt(0), le(1)])
    """1 keeps every token."""
    top_k: int = attrs.field(default=20, validator=ge(0))
    """0 keeps every token."""
    controls: tuple[Control, ...] = get_args(Control)
    """What the gain is measured against."""
    wave: int = attrs.field(default=8, validator=ge(1))
    """Meta-episodes between updates of a memory that crosses tasks."""
    suites: dict[str, dict[str, Any]] = attrs.field(factory=dict, validator=_named_as_files)
    """Further evaluations by name, each a set of overrides."""

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.top_k)


@attrs.frozen(kw_only=True)
class Config:
    plugins: tuple[str, ...] = ()
    """Python files to load. Those of all layers add up."""
    method: str = "mage"
    """A preset of other keys."""
    seed: int = 0
    """Of every random draw."""
    model: ModelOptions = attrs.Factory(ModelOptions)
    environment: Environment | None = None
    population: tuple[Member, ...] = ()
    """Opponents, each with an optional `weight` and `label` beside its own options."""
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
    """Where else the metrics go."""
    ablate: dict[str, Any] = attrs.Factory(dict)
    """The axes that `mage ablate` crosses."""
