"""ALFWorld as an environment."""

import importlib.util
import os
import random
from pathlib import Path
from typing import Literal

import attrs
from attrs.validators import ge, optional

from mage_core import UserError
from mage_plugin_alfworld.games import (
    GAME_FILE,
    games_folder,
    solvable_tasks,
    task_thing,
    task_type,
)
from mage_plugin_alfworld.visit import OutlinedVisit, Visit
from mage_plugin_alfworld.workers import shared_workers

MAX_DEFAULT_WORKERS = 8


@attrs.frozen
class AlfWorld:
    """Household tasks in text, for a reward of 10 when one is done."""

    data: Path | None = None
    """The folder that holds `json_2.1.1`. By default, $ALFWORLD_DATA."""
    task_types: tuple[Literal["pick", "look", "clean", "heat", "cool", "pick-two"], ...] = ()
    """Any of `pick`, `look`, `clean`, `heat`, `cool` and `pick-two`. By default, all."""
    max_turns: int = attrs.field(default=10, validator=ge(1))
    """In an attempt, invalid ones included."""
    workers: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Processes that run TextWorld: by default one a core, and at most 8."""
    show: Literal["text", "outline"] = "text"
    """`outline` tells only what is held and what can be done on the spot, for small models."""
    find_reward: float = attrs.field(default=0.0, validator=ge(0))
    """Paid for first picking up the task's kind of thing, to start a model that never wins."""

    # The two grammars have different verbs, so the rules name none.
    rules = "You are in a house. Do the task, with one command at a time."

    def tasks(self, split: str) -> list[str]:
        tasks = solvable_tasks(self._folder(), "valid_seen" if split == "test" else split)
        return [task for task in tasks if not self.task_types or task_type(task) in self.task_types]

    async def start(self, task: str, rng: random.Random) -> Visit:
        game = self._folder() / task / GAME_FILE
        if not game.is_file():
            raise UserError(f"there is no game {game}. A task is written split/task/trial.")
        workers = shared_workers(self.workers or min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS))
        scene = await workers.start(game)
        goal = scene.text.rpartition("\n")[2]
        visit = Visit if self.show == "text" else OutlinedVisit
        return visit(
            workers, game, task_type(task), task_thing(task), goal, self.find_reward, scene
        )

    def _folder(self) -> Path:
        folder = games_folder(self.data)
        if not importlib.util.find_spec("fast_downward"):
            raise UserError(
                "ALFWorld runs on TextWorld, which is not installed. In a checkout, use "
                "`python3 run.py --group alfworld mage ...`, or else install the plugin's extra "
                "`textworld`. It compiles for some minutes."
            )
        return folder
