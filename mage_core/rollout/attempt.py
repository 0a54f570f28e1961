"""One attempt: the agent's side of a game, with the opponent's replies played in."""

import math
from typing import cast

import attrs

from mage_core.config.schema import Member
from mage_core.errors import UserError
from mage_core.game import GameView, Observation
from mage_core.protocols import (
    Environment,
    Game,
    Player,
    PlayerSource,
    Setting,
    TwoPlayerGame,
    resolved,
)
from mage_core.rollout.answers import as_listed
from mage_core.seeds import Seeds


@attrs.define
class Rival:
    """The opponent of one meta-episode, which remembers how each attempt ended."""

    label: str
    player: Player
    seeds: Seeds
    earlier: tuple[GameView, ...] = ()
    moves: int = 0

    @classmethod
    async def start(cls, member: Member, setting: Setting, seeds: Seeds) -> "Rival":
        player = member.opponent
        if hasattr(player, "start"):
            player = await resolved(cast(PlayerSource, player).start(setting))
        return cls(member.label, player, seeds)

    async def reply(self, game: TwoPlayerGame) -> None:
        while (view := await resolved(game.view())).to_move:
            rng = self.seeds.rng("opponent", len(self.earlier), self.moves)
            action = await resolved(self.player.act(attrs.evolve(view, earlier=self.earlier), rng))
            if view.actions is not None and action not in view.actions:
                legal = ", ".join(view.actions)
                raise UserError(f"{self.label} played {action!r}, but could only play {legal}")
            self.moves += 1
            await resolved(game.reply(action))

    async def finish(self, game: TwoPlayerGame) -> None:
        self.earlier, self.moves = (*self.earlier, await resolved(game.view())), 0


class Attempt:
    observation: Observation

    def __init__(self, environment: Environment, game: Game, rival: Rival | None) -> None:
        self._environment = environment
        self._game = game
        self._rival = rival
        self._turns = 0

    @classmethod
    async def start(
        cls, environment: Environment, task: str, chance: Seeds, rival: Rival | None
    ) -> "Attempt":
        game = await resolved(environment.start(task, chance.rng("chance", task)))
        attempt = cls(environment, game, rival)
        await attempt._observe()
        return attempt

    async def step(self, action: str) -> None:
        await resolved(self._game.step(as_listed(action, self.observation.actions)))
        self._turns += 1
        await self._observe()
        if self._turns >= self._environment.max_turns and not self.observation.done:
            await self.give_up("turns", self.observation.reward)

    async def give_up(self, lacking: str, earned: float = 0.0) -> None:
        """Ends the attempt. Against an opponent that is the worst loss, so stalling never pays."""
        await self._show(
            attrs.evolve(
                self.observation,
                brief=f"{self.observation.shown}\nYou ran out of {lacking}.",
                actions=(),
                reward=earned + getattr(self._environment, "worst_reward", 0.0),
                done=True,
                success=False,
            )
        )

    async def _observe(self) -> None:
        if self._rival:
            await self._rival.reply(cast(TwoPlayerGame, self._game))
        await self._show(await resolved(self._game.observe()))

    async def _show(self, observation: Observation) -> None:
        if not math.isfinite(observation.reward):
            raise UserError(f"the environment paid a reward of {observation.reward}")
        self.observation = observation
        if observation.done and self._rival:
            await self._rival.finish(cast(TwoPlayerGame, self._game))
