"""The `cfr` opponent."""

import functools
import random
from typing import Any, cast

import attrs
from attrs.validators import ge, optional

from mage_core import GameView, Opponent, Setting, UserError, hookimpl
from mage_plugin_openspiel import SpielView, spiel_game

VISITS = 30_000_000


@attrs.frozen
class Cfr:
    """Plays near an equilibrium: the average policy of counterfactual regret minimization."""

    iterations: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """By default 1,000, or fewer in a game of more than 30,000 states."""
    greedy: bool = False
    """Takes the likeliest action instead of sampling."""
    max_states: int = attrs.field(default=300_000, validator=ge(1))
    """Every iteration visits the whole game, so one with more states is refused."""

    def start(self, setting: Setting) -> "Equilibrium":
        policy = _solved(str(spiel_game(setting)), self.iterations, self.max_states)
        return Equilibrium(policy, self.greedy)

    def chances(self, view: GameView) -> dict[str, float]:
        policy = _solved(str(cast(SpielView, view).game), self.iterations, self.max_states)
        return Equilibrium(policy, self.greedy).chances(view)


@attrs.frozen
class Equilibrium:
    policy: dict[str, list[tuple[int, float]]]
    greedy: bool

    def act(self, view: GameView, rng: random.Random) -> str:
        actions, chances = zip(*self.chances(view).items(), strict=True)
        return str(rng.choices(actions, chances)[0])

    def chances(self, view: GameView) -> dict[str, float]:
        view = cast(SpielView, view)
        chances = {view.names[action]: chance for action, chance in self.policy[view.information]}
        return {max(chances, key=chances.__getitem__): 1.0} if self.greedy else chances


@functools.cache
def _solved(
    name: str, iterations: int | None, max_states: int
) -> dict[str, list[tuple[int, float]]]:
    import pyspiel

    game = pyspiel.load_game(name)
    if not game.get_type().provides_information_state_string:
        raise UserError("it needs a game with information states")
    if (states := _states(game, max_states)) > max_states:
        raise UserError(f"the game has more than {max_states:,} states (max_states). Try mcts.")
    solver = pyspiel.CFRSolver(game)
    for _ in range(iterations or min(1000, VISITS // states + 1)):
        solver.evaluate_and_update_policy()
    return dict(solver.tabular_average_policy().policy_table())


def _states(game: Any, limit: int) -> int:
    """Counts no further than just past the limit."""
    unvisited, count = [game.new_initial_state()], 0
    while unvisited and count <= limit:
        state = unvisited.pop()
        unvisited += map(state.child, state.legal_actions())
        count += 1
    return count


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {"cfr": Cfr}
