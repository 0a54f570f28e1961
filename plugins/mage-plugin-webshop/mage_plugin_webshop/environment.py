"""WebShop as an environment."""

from __future__ import annotations

import functools
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import attrs
from attrs.validators import ge

from mage_core import Game, UserError, log, task_number

if TYPE_CHECKING:
    from mage_plugin_webshop.store import Store

DEMO = Path(__file__).with_name("demo")
PAPER_TEST_GOALS = 500


@attrs.frozen(slots=False)
class WebShop:
    """Buy the product that an instruction asks for, for a reward of 10 if all of it fits."""

    data: Path | None = None
    """The folder of the official files. Without it, a small invented catalogue is used."""
    products: Literal["small", "full"] = "small"
    """The files of 1,000 products, or those of all."""
    goals: Literal["synthetic", "human"] = "synthetic"
    """Or `human`, from `items_human_ins.json`."""
    goal_seed: int = 0
    """Draws the hidden prices and the price limits, and shuffles the goals."""
    split: Literal["product", "paper"] = "product"
    """`product` holds out a fifth of the products, and `paper` the first 500 goals."""
    max_turns: int = attrs.field(default=12, validator=ge(1))
    """In an attempt, invalid ones included."""
    pay: Literal["success", "score"] = "success"
    """`score` pays 10 times the score, so that a purchase which fits in part counts too."""
    show: Literal["page", "outline"] = "page"
    """`outline` tells only the first results, or the options left to choose, for small models."""

    # Without an example, a small model leaves the query empty.
    rules = (
        "You are in a web shop. Buy a product that fits the instruction. Search, open a product, "
        "click its options, then buy it. For instance:\n"
        "Instruction: Find me a long garden hose\nSearch > search[long garden hose]\nNow you:"
    )

    def tasks(self, split: str) -> Sequence[int]:
        goals = self._store.goals
        if split not in ("train", "test"):
            raise UserError(f"WebShop has the splits train and test, but no {split!r}")
        if self.split == "product":
            return goals.by_product(held_out=split == "test")
        everything = range(len(goals))
        return everything[:PAPER_TEST_GOALS] if split == "test" else everything[PAPER_TEST_GOALS:]

    def start(self, task: str, rng: random.Random) -> Game:
        return attrs.evolve(self._store.visit(task_number(task)), pay=self.pay, show=self.show)

    @functools.cached_property
    def _store(self) -> Store:
        # NumPy is slow to import, and listing the plugins doesn't need it.
        from mage_plugin_webshop.products import HOW_TO_GET
        from mage_plugin_webshop.store import Store

        if self.data is None:
            if self.split == "paper" or self.products == "full":
                raise UserError(f"the demo catalogue is too small for this config. {HOW_TO_GET}")
            _announce_demo()
        return Store(
            self.data or DEMO, self.products == "full", self.goals == "human", self.goal_seed
        )


@functools.cache
def _announce_demo() -> None:
    log.warning("Using WebShop's demo catalogue. For the benchmark, set environment.data.")
