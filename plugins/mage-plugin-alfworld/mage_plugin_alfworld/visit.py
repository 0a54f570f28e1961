"""One attempt at a task: what the agent is told, and what it is paid."""

import re
from pathlib import Path

import attrs

from mage_core import Observation
from mage_plugin_alfworld.workers import Scene, Workers

WIN_REWARD = 10.0
REMARKS = ("search the same places", "search other places")
IDLE_VERBS = ("close", "examine", "look", "inventory", "help")


@attrs.define
class Visit:
    workers: Workers
    game: Path
    category: str | None
    thing: str
    goal: str
    find_reward: float
    scene: Scene
    refused: bool = False
    held: str | None = None
    found: bool = False
    reward: float = 0.0

    def observe(self) -> Observation:
        text = "Nothing happens." if self.refused else self.scene.text
        return Observation(
            text,
            self.actions(),
            anchor=self.scene.key,
            reward=self.reward,
            done=self.scene.won,
            success=self.scene.won,
            invalid=self.refused,
            remarks=REMARKS,
            goal=self.goal,
            brief=self.brief(text),
            category=self.category,
            measures={"found": float(self.found)},
        )

    async def step(self, action: str) -> None:
        self.refused, self.reward = action not in self.scene.commands, 0.0
        if self.refused:
            return
        self.scene = await self.workers.step(self.game, self.scene, action)
        verb, *things = action.split()
        if verb in ("take", "move", "put"):
            self.held = things[0] if verb == "take" else None
        finds = not self.found and self.held == self.thing
        self.found |= finds
        self.reward = WIN_REWARD * self.scene.won + self.find_reward * finds

    def actions(self) -> tuple[str, ...]:
        return tuple(self.scene.commands)

    def brief(self, text: str) -> str:
        return text.removesuffix(self.goal).rpartition("=-")[2].strip()


class OutlinedVisit(Visit):
    def actions(self) -> tuple[str, ...]:
        return tuple(c for c in self.scene.commands if c.split()[0] not in IDLE_VERBS)

    def brief(self, text: str) -> str:
        local = (command for command in self.actions() if not command.startswith("go "))
        kinds = dict.fromkeys(re.sub(r" from .*| \d+", "", command) for command in local)
        told = [text] * self.refused + [f"Holding {self.held}."] * bool(self.held)
        return " ".join([*told, f"Can: {', '.join(kinds) or 'go'}."])
