"""What a plugin implements.

A component is a frozen attrs class whose fields are its options. It needs no base class. Methods
that return `MaybeAsync` may be plain or async.
"""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias, TypeVar, runtime_checkable

import attrs

from mage_core.game import GameView, Observation
from mage_core.generation import Request, Response
from mage_core.model import Model, ModelOptions
from mage_core.trajectory import Entry, MetaEpisode

if TYPE_CHECKING:
    from mage_core.config.schema import Config
    from mage_core.policy import Policy

T = TypeVar("T")
MaybeAsync: TypeAlias = T | Awaitable[T]


async def resolved(result: MaybeAsync[T]) -> T:
    return await result if hasattr(result, "__await__") else result


class Game(Protocol):
    """The state of one attempt."""

    def observe(self) -> MaybeAsync[Observation]:
        """Called once at the start and once after each action, when the opponent has replied."""

    def step(self, action: str) -> MaybeAsync[None]:
        """Takes any string. One that is no action makes the next observation `invalid`."""


class TwoPlayerGame(Game, Protocol):
    """If it has a true `agents_turn`, no view is asked for until the agent has moved."""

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
    config: Config | None = None


class Player(Protocol):
    def act(self, view: GameView, rng: random.Random) -> MaybeAsync[str]: ...


@runtime_checkable
class PlayerSource(Protocol):
    """An opponent that checks the game, keeps state for a meta-episode, or needs an engine."""

    def start(self, setting: Setting) -> MaybeAsync[Player]:
        """Raises `UserError` for a game that it can't play. A group shares `setting.rng`'s seed."""


Opponent: TypeAlias = Player | PlayerSource
Chances: TypeAlias = Callable[[GameView], Mapping[str, float]]


@runtime_checkable
class Scripted(Protocol):
    """An opponent whose play is known exactly, so that results against it get a ceiling."""

    def chances(self, view: GameView) -> Mapping[str, float] | None:
        """The chance of each action, if known. The order of earlier moves must not matter."""


@runtime_checkable
class Solvable(Protocol):
    """An environment whose best play against scripted opponents can be computed."""

    def solve(
        self, opponents: Sequence[tuple[float, Chances]], later: bool
    ) -> dict[str, float] | None:
        """The best expected `success`, and the best `reward`, of one attempt at a new task.

        It meets one of the opponents, with the given chance, and isn't told which. With `later`,
        it follows the attempt that tells it most. One that can't be computed is left out.
        """


class Sampler(Protocol):
    def draw(self, weights: Mapping[str, float], count: int, rng: random.Random) -> list[str]:
        """Picks `count` labels from the population."""


@attrs.frozen
class Review:
    """A finished attempt, as a reflector gets it."""

    transcript: Entry
    memory: tuple[Entry, ...]
    remark: Callable[[], Awaitable[list[Entry]]]
    """Has the model reflect, as a turn that is trained on. Empty if it made no remark."""
    setting: Setting
    task: str
    """The attempt's goal and first observation."""
    reward: float
    success: bool | None
    ask: Callable[[str, str], Awaitable[str]]
    """Gives the model a prompt and the tag to end on, outside any turn. Returns all its text."""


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


@runtime_checkable
class Archive(Reflector, Stateful, Protocol):
    """A reflector whose memory crosses tasks.

    It also reflects on a last attempt, and absorbs during an evaluation. What `reflect` added to
    memory comes back to `absorb` as each outcome's `learned`.
    """

    def recall(self, task: str, setting: Setting) -> MaybeAsync[Sequence[Entry]]:
        """The memory for the first attempt, the least useful entry first."""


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
    peers: Callable[[MetaEpisode], Hashable] = lambda episode: episode.group
    """The normalizer's."""


class Learner(Protocol):
    def update(self, lesson: Lesson) -> dict[str, float]:
        """Changes the weights. Returns metrics, with `loss` and `tokens_computed` among them."""

    def state_dict(self) -> dict[str, Any]:
        """Must hold only tensors and plain data. All ranks call it. The first's is saved."""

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
    """It computes with the policy's own weights and code. Its generator's `exact` may deny it.

    An engine with a true `apart` has weights and devices of its own, so it can sample during the
    update. `tuning` names options that may change when a run is resumed.
    """

    def start(self, model: Model) -> Generator: ...


class EngineSource(Protocol):
    def __call__(
        self, engine: Engine | None = None, model: ModelOptions | None = None
    ) -> Generator:
        """The run's own engine, or another one, which is started once and then shared."""


class Tracker(Protocol):
    def start(self, run: Path, config: dict[str, Any], step: int) -> Tracking:
        """`step` is the last that was done: 0, unless the run is resumed."""


class Tracking(Protocol):
    def record(self, step: int, figures: Mapping[str, float]) -> None:
        """Takes a step's metrics, or an evaluation's, under names such as `train/loss`."""

    def close(self) -> None: ...
