"""A catalogue with its goals, ready for visits."""

import functools
from pathlib import Path

from mage_core import UserError
from mage_plugin_webshop.catalogue import Catalogue
from mage_plugin_webshop.goals import Goal, Goals
from mage_plugin_webshop.score import winnable
from mage_plugin_webshop.shop import Visit


class Store:
    def __init__(self, data: Path, full: bool, human: bool, seed: int) -> None:
        self.catalogue = Catalogue(data, full)
        if human and self.catalogue.files.human is None:
            raise UserError(f"human goals need WebShop's items_human_ins.json in {data}")
        self.goals = Goals(self.catalogue, human, seed)
        self._judged = functools.lru_cache(1024)(self._judge)

    def visit(self, index: int) -> Visit:
        if index >= len(self.goals):
            raise UserError(f"there are goals 0 to {len(self.goals) - 1}, but no {index}")
        return Visit(self.catalogue, self.goals, *self._judged(index))

    def _judge(self, index: int) -> tuple[Goal, bool]:
        goal = self.goals[index]
        return goal, winnable(goal, self.catalogue.nouns(goal.product))
