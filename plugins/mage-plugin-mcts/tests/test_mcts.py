import random

from mage_plugin_mcts import Mcts
from mage_plugin_openspiel.environment import OpenSpiel


def test_a_deep_search_never_loses_to_chance_and_a_shallow_one_does(rollout):
    def agent_wins(simulations):
        config = {
            "environment": {"name": "openspiel", "game": "tic_tac_toe"},
            "population": [{"name": "mcts", "simulations": simulations}],
        }
        return sum(episode.outcomes[-1].success for episode in rollout(config, groups=25))

    assert agent_wins(1000) == 0
    assert agent_wins(2) > 10


def test_its_move_does_not_depend_on_the_hidden_card():
    environment = OpenSpiel(game="kuhn_poker", seat="first")
    moves = {}
    for seed in range(40):
        match = environment.start("0", random.Random(seed))
        match.step("Bet")
        deal = tuple(match.state.history()[:2])
        moves[deal] = [Mcts().act(match.view(), random.Random(n)) for n in range(20)]
    assert moves[0, 1] == moves[2, 1]
    assert set(moves[0, 1]) == {"Pass", "Bet"}
