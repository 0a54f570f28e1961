"""The `mcts` opponent."""

import random
from typing import cast

import attrs
from attrs.validators import ge

from mage_core import GameView, Opponent, Setting, UserError, hookimpl
from mage_plugin_openspiel import SpielView, spiel_game

MEMORY_MB = 1000


@attrs.frozen
class Mcts:
    """Monte Carlo tree search. Where cards are hidden, it searches one guess at them."""

    simulations: int = attrs.field(default=100, validator=ge(2))
    """For each move."""
    uct_c: float = attrs.field(default=1.4, validator=ge(0))
    """The weight of exploration."""
    rollouts: int = attrs.field(default=1, validator=ge(1))
    """Random games that value a new leaf."""
    solve: bool = True
    """Backs up proven wins and losses."""

    def start(self, setting: Setting) -> "Mcts":
        if spiel_game(setting).get_type().reward_model.name != "TERMINAL":
            raise UserError("it needs a game that pays only at its end")
        return self

    def act(self, view: GameView, rng: random.Random) -> str:
        import pyspiel

        view = cast(SpielView, view)
        if (state := view.imagine(rng)) is None:
            return rng.choice(view.actions or ())
        evaluator = pyspiel.RandomRolloutEvaluator(self.rollouts, rng.getrandbits(31))
        bot = pyspiel.MCTSBot(
            state.get_game(),
            evaluator,
            uct_c=self.uct_c,
            max_simulations=self.simulations,
            max_memory_mb=MEMORY_MB,
            solve=self.solve,
            seed=rng.getrandbits(31),
            verbose=False,
        )
        return view.names[bot.step(state)]


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {"mcts": Mcts}
