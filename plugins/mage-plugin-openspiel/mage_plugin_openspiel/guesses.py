"""Draws a state that a player can't tell from the true one."""

import random
from collections.abc import Iterator
from typing import Any

# OpenSpiel can do it for these. For the others it raises, and prints the error too.
RESAMPLED = {"bargaining", "gin_rummy", "kuhn_poker", "leduc_poker", "universal_poker"}
MOST_TRIES = 5000


def guess(state: Any, rng: random.Random) -> Any:
    """None if it finds none. The hidden moves and cards of `state` have no say in it."""
    import pyspiel

    game, player = state.get_game(), state.current_player()
    if game.get_type().short_name in RESAMPLED:
        dice = pyspiel.UniformProbabilitySampler(rng.getrandbits(31), 0.0, 1.0)
        return state.resample_from_infostate(player, dice)

    recalls = game.get_type().provides_information_state_string
    known = pyspiel.State.information_state_string if recalls else pyspiel.State.observation_string
    # What the player did, if it was its move, and what it then knew.
    told, replayed = [], game.new_initial_state()
    for action in state.history():
        own = action if replayed.current_player() == player else None
        replayed.apply_action(action)
        told.append((own, None if replayed.is_chance_node() else known(replayed, player)))

    path = [_children(game.new_initial_state(), told[0][0], rng)] if told else []
    for _ in range(MOST_TRIES if told else 0):
        if not path:
            break
        if (child := next(path[-1], None)) is None:
            path.pop()
        elif (None if child.is_chance_node() else known(child, player)) == told[len(path) - 1][1]:
            if len(path) < len(told):
                path.append(_children(child, told[len(path)][0], rng))
            elif (
                child.current_player() == player and child.legal_actions() == state.legal_actions()
            ):
                return child
    return None if told else replayed


def _children(state: Any, own: int | None, rng: random.Random) -> Iterator[Any]:
    """In a random order, in which the likelier chance events tend to come first."""
    if state.is_chance_node():
        weights = dict(state.chance_outcomes())
    else:
        weights = {action: 1.0 for action in state.legal_actions() if own in (None, action)}
    return map(state.child, sorted(weights, key=lambda action: rng.expovariate(weights[action])))
