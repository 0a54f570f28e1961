import random
from types import SimpleNamespace

import pyspiel
import pytest

from mage_core import Setting, UserError
from mage_plugin_cfr import Cfr
from mage_plugin_openspiel.environment import OpenSpiel


def start(opponent, game="kuhn_poker"):
    return opponent.start(Setting(OpenSpiel(game=game), random.Random(0), None))


def test_its_policy_is_near_an_equilibrium():
    game = pyspiel.load_game("kuhn_poker")
    assert pyspiel.exploitability(game, pyspiel.TabularPolicy(start(Cfr()).policy)) < 0.002


@pytest.mark.parametrize(("greedy", "share"), [(False, 1 / 3), (True, 0)])
def test_it_calls_with_a_queen_a_third_of_the_time_unless_greedy(greedy, share):
    player, rng = start(Cfr(greedy=greedy)), random.Random(0)
    view = SimpleNamespace(information="1b", names={0: "fold", 1: "call"})
    calls = sum(player.act(view, rng) == "call" for _ in range(2000))
    assert calls / 2000 == pytest.approx(share, abs=0.04)


def test_a_game_too_large_to_solve_is_refused():
    with pytest.raises(UserError, match="Try mcts"):
        start(Cfr(max_states=1000), "connect_four")
