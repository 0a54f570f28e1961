"""The world's side of a meta-episode: its games, with the opponent's replies played in."""

import math
from typing import Any, cast

import attrs

from mage_core.config.schema import Config, Member
from mage_core.errors import UserError
from mage_core.game import GameView, Observation
from mage_core.protocols import (
    EngineSource,
    Environment,
    Game,
    Player,
    Setting,
    TwoPlayerGame,
    resolved,
)
from mage_core.rollout.answers import as_listed
from mage_core.rollout.opponents import started
from mage_core.seeds import Seeds
from mage_core.trajectory import Entry


@attrs.frozen
class Assignment:
    """What one meta-episode is to play."""

    group: str
    tasks: tuple[str, ...]
    """One for each attempt."""
    fresh: bool
    """Each attempt has its own chance."""
    opponent: Member | None
    shared: Seeds
    """The same for the whole group."""
    own: Seeds
    memories: tuple[tuple[Entry, ...], ...] | None = None
    """A control's memory for each attempt, in place of the reflector's."""


class Table:
    """Each method returns what the agent sees next."""

    _game: Game
    _seen: Observation

    def __init__(self, config: Config, engines: EngineSource, assignment: Assignment) -> None:
        self._config = config
        self._environment = cast(Environment, config.environment)
        self._engines = engines
        self._assignment = assignment
        self._opponent: Player | None = None
        self._earlier: tuple[GameView, ...] = ()
        self._turns = self._replies = 0

    async def start(self, attempt: int) -> Observation:
        assignment, task = self._assignment, self._assignment.tasks[attempt]
        if assignment.opponent and self._opponent is None:
            habit = assignment.shared.rng("habit")
            setting = Setting(self._environment, habit, self._engines, self._config)
            self._opponent = await started(assignment.opponent.opponent, setting)
        chance = assignment.shared.rng(attempt if assignment.fresh else 0, "chance", task)
        self._game = await resolved(self._environment.start(task, chance))
        self._turns = self._replies = 0
        return await self._observe()

    async def step(self, action: str) -> Observation:
        await resolved(self._game.step(as_listed(action, self._seen.actions)))
        self._turns += 1
        seen = await self._observe()
        if self._turns >= self._environment.max_turns and not seen.done:
            return await self.give_up("turns", seen.reward)
        return seen

    async def give_up(self, lacking: str, earned: float = 0.0) -> Observation:
        """Ends the attempt. Against an opponent that is the worst loss, so stalling never pays."""
        return await self._show(
            attrs.evolve(
                self._seen,
                brief=f"{self._seen.shown}\nYou ran out of {lacking}.",
                actions=(),
                reward=earned + getattr(self._environment, "worst_reward", 0.0),
                done=True,
                success=self._seen.success and False,
                draw=None if self._opponent is None or self._seen.success is None else False,
            )
        )

    async def _observe(self) -> Observation:
        game: Any = self._game
        while (opponent := self._opponent) is not None and not getattr(game, "agents_turn", False):
            if not (view := await resolved(game.view())).to_move:
                break
            rng = self._assignment.own.rng("opponent", len(self._earlier), self._replies)
            view = attrs.evolve(view, earlier=self._earlier) if self._earlier else view
            action = await resolved(opponent.act(view, rng))
            if view.actions is not None and action not in view.actions:
                label = cast(Member, self._assignment.opponent).label
                legal = ", ".join(view.actions)
                raise UserError(f"{label} played {action!r}, but could only play {legal}")
            self._replies += 1
            await resolved(game.reply(action))
        return await self._show(await resolved(game.observe()))

    async def _show(self, seen: Observation) -> Observation:
        if not math.isfinite(seen.reward):
            raise UserError(f"the environment paid a reward of {seen.reward}")
        self._seen = seen
        again = len(self._earlier) + 1 < len(self._assignment.tasks)
        if seen.done and again and self._opponent is not None:
            self._earlier += (await resolved(cast(TwoPlayerGame, self._game).view()),)
        return seen
