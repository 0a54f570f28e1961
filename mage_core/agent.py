"""A trained agent, for a loop of your own."""

import asyncio
import functools
import json
import threading
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import attrs
import cattrs

from mage_core.config.layers import Overrides, Source
from mage_core.errors import UserError
from mage_core.folders import storage
from mage_core.folders.sources import open_source
from mage_core.game import Observation
from mage_core.model import ModelOptions
from mage_core.protocols import Engine, Generator
from mage_core.rollout.answers import as_listed
from mage_core.rollout.engines import EnginePool
from mage_core.rollout.episode import outcome_of
from mage_core.rollout.mind import Mind, Stage
from mage_core.rollout.prompts import prompts_for
from mage_core.seeds import Seeds
from mage_core.trajectory import Entry, MetaEpisode, Outcome

T = TypeVar("T")
FORMAT = 1


class Agent:
    """Plays with the prompts, memory and sampling of a run's evaluation.

    `engine` is another agent's, to share its model, or any engine's options. Agents that share one
    may act from different threads, and their requests are batched. Give each its own `seed`.
    """

    _outcomes: list[Outcome]
    _seen: Observation | None
    _playing: bool
    _reward: float

    def __init__(
        self,
        source: Source,
        overrides: Overrides = (),
        *,
        engine: Engine | Generator | None = None,
        seed: int = 0,
        trust: bool = False,
    ) -> None:
        config = open_source(source, overrides, trust).config
        if (environment := config.environment) is None:
            raise UserError("the config names no environment, whose rules the prompts need")
        running = hasattr(engine, "generate")
        if engine and not running:
            config = attrs.evolve(config, engine=cast(Engine, engine))
        pool = EnginePool.frozen(config)
        self.engine = cast(Generator, engine) if running else pool()

        def engines(engine: Engine | None = None, model: ModelOptions | None = None) -> Generator:
            return pool(engine, model) if engine or model else self.engine

        prompts = prompts_for(config.prompts, config.rollout, environment.rules)
        self._stage = Stage(config, environment, prompts, engines, config.eval.sampling)
        self._seeds = Seeds((config.seed, "agent", seed))
        self._begin(0)

    @property
    def memory(self) -> tuple[Entry, ...]:
        return self._mind.memory

    def observe(self, observation: Observation | str, **fields: Any) -> None:
        """Takes what the agent sees now. Text may come with any fields of `Observation`."""
        if isinstance(observation, str):
            observation = Observation(observation)
        fields |= {k: tuple(v) for k in ("actions", "remarks") if (v := fields.get(k)) is not None}
        seen = attrs.evolve(observation, **fields) if fields else observation
        if seen is self._seen:
            return
        if not self._playing:
            _wait(self._mind.begin(seen))
        self._seen, self._playing, self._reward = seen, True, self._reward + seen.reward

    def act(
        self,
        observation: Observation | str | None = None,
        actions: Sequence[str] | None = None,
        **fields: Any,
    ) -> str:
        """Answers the observation, by default the last one. Empty if the model gave no action."""
        if observation is not None:
            self.observe(observation, **fields, **({} if actions is None else {"actions": actions}))
        seen = self._unanswered("act")
        response, action = _wait(self._mind.act(seen))
        if response.overflow:
            raise UserError("the prompt is longer than rollout.max_prompt_tokens or the context")
        self._seen = None
        return as_listed(action, seen.actions)

    def reflect(self) -> tuple[Entry, ...]:
        """Ends the attempt at the last observation, and returns what was added to memory."""
        last, mind = self._unanswered("reflect"), self._mind
        outcome = outcome_of("", mind, last, self._reward, contest=False)
        learned = _wait(mind.reflect(last, self._reward, final=False))
        if self._stage.archive:
            self._outcomes.append(attrs.evolve(outcome, learned=learned))
        mind.attempt += 1
        mind.turns.clear()
        self._seen, self._playing, self._reward = None, False, 0.0
        return learned

    def reset(self) -> None:
        """Starts on a new task or opponent. Only memory that crosses tasks is kept."""
        if self._stage.archive and self._outcomes:
            outcomes = tuple(self._outcomes)
            episode = MetaEpisode(group="", opponent=None, turns=(), outcomes=outcomes)
            self._stage.archive.absorb([episode])
        self._begin(self._episode + 1)

    def save_memory(self, path: str | Path) -> None:
        """Writes JSON. The attempt that is under way is no part of it."""
        archive = self._stage.archive
        saved = _Saved(
            FORMAT,
            self._episode,
            self._mind.attempt,
            self.memory,
            self._outcomes,
            archive.state_dict() if archive else None,
        )
        storage.replace(Path(path), json.dumps(attrs.asdict(saved), indent=2) + "\n")

    def load_memory(self, path: str | Path) -> None:
        data = storage.read_json(Path(path))
        if data.get("format") != FORMAT:
            raise UserError(f"{path} is no agent's memory of format {FORMAT}")
        with storage.reading(Path(path)):
            saved = cattrs.structure(data, _Saved)
            if self._stage.archive and saved.archive is not None:
                self._stage.archive.load_state_dict(saved.archive)
        self._begin(saved.episode)
        self._mind.attempt, self._mind.memory = saved.attempt, saved.memory
        self._outcomes = saved.outcomes

    def _begin(self, episode: int) -> None:
        self._episode = episode
        self._mind = Mind(self._stage, self._seeds.at(episode))
        self._outcomes = []
        self._seen = None
        self._playing = False
        self._reward = 0.0

    def _unanswered(self, verb: str) -> Observation:
        if self._seen is None:
            raise UserError(f"the agent has nothing to {verb} on: give it an observation first")
        return self._seen


@attrs.frozen
class _Saved:
    format: int
    episode: int
    attempt: int
    memory: tuple[Entry, ...]
    outcomes: list[Outcome]
    archive: dict[str, Any] | None


def _wait(call: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(call, _loop()).result()


_STARTING = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    with _STARTING:
        return _started_loop()


@functools.cache
def _started_loop() -> asyncio.AbstractEventLoop:
    """An engine lives on one event loop, so all agents use the same."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="mage-agents", daemon=True).start()
    return loop
