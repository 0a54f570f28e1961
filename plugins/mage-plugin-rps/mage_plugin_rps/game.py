"""The game. An attempt is one throw."""

import itertools
import random
from collections.abc import Sequence

import attrs
from attrs.validators import ge

from mage_core import Chances, GameView, Observation, numbered_tasks

THROWS = ("rock", "paper", "scissors")
BEATEN_BY = {"rock": "paper", "paper": "scissors", "scissors": "rock"}
REMARKS = tuple(f"The opponent likes {throw}" for throw in THROWS)


@attrs.frozen
class RockPaperScissors:
    """One throw of rock-paper-scissors, for a reward of 1, 0 or -1."""

    max_turns: int = attrs.field(default=2, validator=ge(1))
    """Only invalid actions make an attempt longer than one turn."""

    rules = "Win at rock, paper, scissors. Your opponent has a habit."
    worst_reward = -1.0

    def tasks(self, split: str) -> range:
        return numbered_tasks(split)

    def start(self, task: str, rng: random.Random) -> "Throw":
        return Throw()

    def solve(self, opponents: Sequence[tuple[float, Chances]], later: bool) -> dict[str, float]:
        pasts = [(Throw(*pair).view(),) for pair in itertools.product(THROWS, THROWS)]
        wins: list[float] = []
        rewards: list[float] = []
        for earlier in [(), *pasts] if later else [()]:
            view = attrs.evolve(Throw().view(), earlier=earlier)
            odds = {t: sum(w * each(view).get(t, 0) for w, each in opponents) for t in THROWS}
            wins += odds.values()
            rewards += [odds[t] - odds[BEATEN_BY[BEATEN_BY[t]]] for t in THROWS]
        return {"success": max(wins), "reward": max(rewards)}


@attrs.define
class Throw:
    """The opponent commits first, and neither side sees the other's throw until both are made."""

    mine: str | None = None
    theirs: str | None = None
    refused: bool = False

    @property
    def agents_turn(self) -> bool:
        return self.theirs is not None

    def observe(self) -> Observation:
        if self.mine is None or self.theirs is None:
            text = "That is no throw. Your throw" if self.refused else "Your throw"
            return Observation(text, THROWS, invalid=self.refused, remarks=REMARKS)
        won, lost = BEATEN_BY[self.theirs] == self.mine, BEATEN_BY[self.mine] == self.theirs
        text = f"The opponent threw {self.theirs}"
        return Observation(
            text, (), reward=float(won - lost), done=True, success=won, remarks=REMARKS
        )

    def step(self, action: str) -> None:
        self.refused = action not in THROWS
        self.mine = None if self.refused else action

    def view(self) -> GameView:
        return GameView(
            text=f"The opponent threw {self.mine}" if self.mine else "Your throw",
            to_move=self.theirs is None,
            actions=THROWS,
            reward=-self.observe().reward if self.mine else 0.0,
            remarks=REMARKS,
            own_moves=(self.theirs,) if self.theirs else (),
            agent_moves=(self.mine,) if self.mine else (),
        )

    def reply(self, action: str) -> None:
        self.theirs = action
