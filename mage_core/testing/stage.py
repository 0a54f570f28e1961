"""A small game to try other components in, and a way to play it."""

import random
from typing import Any

import attrs

from mage_core.config.schema import Config, Member
from mage_core.credit.normalizers import PerOpponent
from mage_core.credit.shapers import Differential
from mage_core.errors import TrainingError, UserError
from mage_core.game import GameView, Observation, numbered_tasks
from mage_core.generation import Sampling
from mage_core.model import TINY, ModelOptions
from mage_core.protocols import Contest, EngineSource
from mage_core.rollout import engines, opponents
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.population import Weighted
from mage_core.rollout.reflectors import Both
from mage_core.seeds import Seeds
from mage_core.trajectory import MetaEpisode

SIDES = ("heads", "tails")
ROUNDS = 2


@attrs.frozen
class Pennies:
    """Two rounds of matching pennies."""

    rules = "Show the same side as your opponent."
    max_turns = 4
    worst_reward = -2.0

    def tasks(self, split: str) -> range:
        return numbered_tasks(split)

    def start(self, task: str, rng: random.Random) -> "_Rounds":
        return _Rounds()


@attrs.define
class _Rounds:
    mine: tuple[str, ...] = ()
    theirs: tuple[str, ...] = ()
    refused: bool = False

    def observe(self) -> Observation:
        if len(self.mine) < ROUNDS:
            return Observation("Your side", SIDES, invalid=self.refused, remarks=SIDES)
        lead = sum(1.0 if a == b else -1.0 for a, b in zip(self.mine, self.theirs, strict=True))
        text = f"They showed {' and '.join(self.theirs)}"
        return Observation(text, (), reward=lead, done=True, success=lead > 0, remarks=SIDES)

    def step(self, action: str) -> None:
        self.refused = action not in SIDES
        self.mine += () if self.refused else (action,)

    def view(self) -> GameView:
        to_move = len(self.theirs) == len(self.mine) < ROUNDS
        moves = {"own_moves": self.theirs, "agent_moves": self.mine}
        return GameView(text="Your side", to_move=to_move, actions=SIDES, **moves)  # type: ignore[arg-type]

    def reply(self, action: str) -> None:
        self.theirs += (action,)


def config_with(environment: Any = None, opponent: Any = None, **parts: Any) -> Config:
    environment = environment or Pennies()
    contest = isinstance(environment, Contest)
    members = (Member(opponent or opponents.Random(), label="the opponent"),) if contest else ()
    config = Config(
        model=ModelOptions(TINY, "cpu"),
        environment=environment,
        population=members,
        sampler=Weighted(),
        reflector=Both(),
        shaper=Differential(),
        normalizer=PerOpponent(),
        engine=engines.Random(),
    )
    strict = attrs.evolve(config.rollout, max_failures=0, max_response_tokens=4)
    return attrs.evolve(config, rollout=strict, **parts)


def played(
    config: Config, source: EngineSource | None = None, groups: int = 6
) -> list[MetaEpisode]:
    """Without an engine, every answer is a random legal one."""
    try:
        source = source or (lambda engine=None, model=None: engines.Random())
        rollouts = Rollouts(config, source, "train", 3, Sampling())
        return rollouts.collect(rollouts.assign(Seeds(("check",)), groups, size=3))
    except (UserError, TrainingError) as error:
        raise AssertionError(f"it must play whole meta-episodes: {error}") from error
