"""The game. An attempt is one choice: open a door, or look behind them all."""

import random
from collections import defaultdict
from collections.abc import Sequence

import attrs
from attrs.validators import ge, le

from mage_core import Chances, GameView, Observation, numbered_tasks

DOORS = tuple("ABCDE")
PRIZES = (1, 10, 100)
LOOK = "look"
HIDINGS = {f"{prize} behind {door}": (door, prize) for door in DOORS for prize in PRIZES}


@attrs.frozen
class Doors:
    """Five doors and a prize. Only looking tells where it is, and that has a price."""

    cost: float = attrs.field(default=0.1, validator=[ge(0), le(10)])
    """How much less looking pays than a random door does on average, as a share of the prize."""
    max_turns: int = attrs.field(default=2, validator=ge(1))
    """Only invalid actions make an attempt longer than one turn."""

    rules = "Open the door with the prize, or look to be told which it is."

    @property
    def fee(self) -> float:
        """What looking pays, as a share of the prize."""
        return 1 / len(DOORS) - self.cost

    @property
    def worst_reward(self) -> float:
        return min(0.0, self.fee * max(PRIZES))

    def tasks(self, split: str) -> range:
        return numbered_tasks(split)

    def start(self, task: str, rng: random.Random) -> "Visit":
        return Visit(self.fee)

    def solve(self, opponents: Sequence[tuple[float, Chances]], later: bool) -> dict[str, float]:
        odds: dict[str, float] = defaultdict(float)
        worth: dict[str, float] = defaultdict(float)
        for weight, chances in opponents:
            for hiding, chance in chances(Visit(self.fee).view()).items():
                door, prize = HIDINGS[hiding]
                odds[door] += weight * chance
                worth[door] += weight * chance * prize
        looking = self.fee * sum(worth.values())
        return {"success": max(odds.values()), "reward": max(looking, *worth.values())}


@attrs.define
class Visit:
    fee: float
    hiding: str | None = None
    choice: str | None = None
    refused: bool = False

    @property
    def agents_turn(self) -> bool:
        return self.hiding is not None

    def observe(self) -> Observation:
        if self.hiding is None or self.choice is None:
            text = "That is no choice. Door" if self.refused else "Door"
            return Observation(text, (*DOORS, LOOK), invalid=self.refused, remarks=DOORS)
        (door, prize), looked = HIDINGS[self.hiding], self.choice == LOOK
        found = self.choice == door
        return Observation(
            door if looked else "-",
            (),
            reward=prize * (self.fee if looked else float(found)),
            done=True,
            success=found,
            draw=False,
            remarks=DOORS,
            measures={"looked": float(looked)},
        )

    def step(self, action: str) -> None:
        self.refused = action not in (*DOORS, LOOK)
        self.choice = None if self.refused else action

    def view(self) -> GameView:
        return GameView(
            text="Hide the prize",
            to_move=self.hiding is None,
            actions=tuple(HIDINGS),
            reward=-self.observe().reward if self.choice else 0.0,
            own_moves=(self.hiding,) if self.hiding else (),
            agent_moves=(self.choice,) if self.choice else (),
        )

    def reply(self, action: str) -> None:
        self.hiding = action
