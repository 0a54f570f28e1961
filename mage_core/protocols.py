"""What a plugin implements.

A component is a frozen attrs class whose fields are its options. It needs no base class. Methods
that return `MaybeAsync` may be plain or async.
"""

from __future__ import annotations

import inspect
import random
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias, TypeVar, runtime_checkable

import attrs

from mage_core.game import GameView, Observation
from mage_core.generation import Request, Response
from mage_core.model import Model, ModelOptions
from mage_core.trajectory import MetaEpisode

if TYPE_CHECKING:
    from mage_core.policy import Policy

T = TypeVar("T")
MaybeAsync: TypeAlias = T | Awaitable[T]


async def resolved(result: MaybeAsync[T]) -> T:
    return await result if inspect.isawaitable(result) else result


class Game(Protocol):
    """The state of one attempt."""

    def observe(self) -> MaybeAsync[Observation]:
        """Called once at the start and once after each action, when the opponent has replied."""

    def step(self, action: str) -> MaybeAsync[None]:
        """Takes any string. One that is no action makes the next observation `invalid`."""


class TwoPlayerGame(Game, Protocol):
    def view(self) -> MaybeAsync[GameView]:
        """The opponent's side, which also says whether it is to move."""

    def reply(self, action: str) -> MaybeAsync[None]:
        """Plays the opponent's action."""


class Environment(Protocol):
    @property
    def rules(self) -> str: ...

    @property
    def max_turns(self) -> int: ...

    def tasks(self, split: str) -> MaybeAsync[Sequence[str | int]]:
        """The tasks of `train`, `test` or any further split."""

    def start(self, task: str, rng: random.Random) -> MaybeAsync[Game]:
        """Begins an attempt. All its chance comes from `rng`."""


@runtime_checkable
class Contest(Protocol):
    """Marks an environment whose games are `TwoPlayerGame`s."""

    @property
    def worst_reward(self) -> float:
        """What the agent gets for running out of turns or context."""


@attrs.frozen
class Setting:
    """What an opponent or a reflector may use during one meta-episode."""

    environment: Environment
    rng: random.Random
    engine: EngineSource


class Player(Protocol):
    def act(self, view: GameView, rng: random.Random) -> MaybeAsync[str]: ...


@runtime_checkable
class PlayerSource(Protocol):
    """An opponent that checks the game, keeps state for a meta-episode, or needs an engine."""

    def start(self, setting: Setting) -> MaybeAsync[Player]:
        """Raises `UserError` for a game that it can't play. A group shares `setting.rng`'s seed."""


Opponent: TypeAlias = Player | PlayerSource


class Sampler(Protocol):
    def draw(self, weights: Mapping[str, float], count: int, rng: random.Random) -> list[str]:
        """Picks `count` labels from the population."""


@attrs.frozen
class Entry:
    """One piece of memory."""

    attempt: int
    """The attempt that it is about."""
    kind: str
    """`transcript`, `remark`, or a reflector's own."""
    text: str


@attrs.frozen
class Review:
    """A finished attempt, as a reflector gets it."""

    transcript: Entry
    memory: tuple[Entry, ...]
    remark: Callable[[], Awaitable[list[Entry]]]
    """Has the model reflect, as a turn that is trained on. Empty if it made no remark."""
    setting: Setting


class Reflector(Protocol):
    def reflect(self, review: Review) -> MaybeAsync[Sequence[Entry]]:
        """The memory for the next attempt, oldest first."""


@runtime_checkable
class Stateful(Protocol):
    """A sampler, opponent or reflector with state that crosses tasks, and is checkpointed."""

    def absorb(self, episodes: Sequence[MetaEpisode]) -> None:
        """Called between training steps, in task order. State must change nowhere else."""

    def state_dict(self) -> dict[str, Any]:
        """Must be JSON data."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Shaper(Protocol):
    def shape(self, episode: MetaEpisode) -> MetaEpisode:
        """Sets each turn's `score`, `shaped_reward`, `discount` and `return_`."""


class Normalizer(Protocol):
    def peers(self, episode: MetaEpisode) -> Hashable:
        """Meta-episodes with equal values are compared with each other."""

    def normalize(self, episodes: Sequence[MetaEpisode]) -> list[MetaEpisode]:
        """Sets each turn's `advantage`."""


@attrs.frozen
class Lesson:
    """What an optimizer learns from in one step."""

    episodes: Sequence[MetaEpisode]
    step: int
    """Counted from 1."""
    steps: int
    """In the whole run."""
    temperature: float
    exact: bool
    """The turns' log-probabilities came from the policy itself, at its present weights."""
    rng: random.Random


class Learner(Protocol):
    def update(self, lesson: Lesson) -> dict[str, float]:
        """Changes the weights. Returns metrics, with `loss` and `tokens_computed` among them."""

    def state_dict(self) -> dict[str, Any]:
        """Must hold only tensors and plain data."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Optimizer(Protocol):
    def start(self, policy: Policy) -> Learner:
        """Called with the starting model, before a checkpoint's weights are loaded into it."""


class Generator(Protocol):
    """A running engine."""

    async def generate(self, request: Request) -> Response: ...

    def count_tokens(self, text: str) -> int: ...

    def release(self) -> None:
        """Called when a rollout is over. Frees memory, and whatever could sway the next one."""

    def sync(self) -> None:
        """Called when the policy's weights have changed."""


class Engine(Protocol):
    trains: ClassVar[bool]
    """It samples the policy, and returns token ids and log-probabilities."""
    exact: ClassVar[bool]
    """It computes with the policy's own weights and code."""

    def start(self, model: Model) -> Generator: ...


class EngineSource(Protocol):
    def __call__(
        self, engine: Engine | None = None, model: ModelOptions | None = None
    ) -> Generator:
        """The run's own engine, or another one, which is started once and then shared."""
