import json

import pytest

from mage_core import load_config
from mage_core.evaluation.ceilings import ceilings

GREEDY = "{name: cfr, greedy: true}"
ARCHETYPES = "kuhn-conservative, kuhn-aggressive, kuhn-intermediate"


def best(recipe, population, *overrides):
    return ceilings(load_config(recipe, [f"population=[{population}]", *overrides]))


@pytest.mark.parametrize(
    ("opponent", "seat", "success", "chips"),
    [
        ("kuhn-conservative", "first", 2 / 3, 1 / 6),
        ("kuhn-conservative", "second", 2 / 3, 1 / 3),
        ("kuhn-aggressive", "first", 1 / 2, 1 / 3),
        ("kuhn-aggressive", "second", 1 / 2, 1 / 3),
        ("kuhn-intermediate", "first", 2 / 3, 1 / 3),
        ("kuhn-intermediate", "second", 1 / 2, 1 / 6),
        (GREEDY, "first", 2 / 3, 1 / 6),
        (GREEDY, "second", 1 / 2, 1 / 6),
    ],
)
def test_kuhn_against_each_opponent(mage, opponent, seat, success, chips):
    options = (f"population=[{opponent}]", f"environment.seat={seat}", "eval.tasks=2")
    found = json.loads(mage("eval", "kuhn", "engine=random", *options, "--json").out)
    assert found["ceiling"] == pytest.approx({"success": success, "reward": 5 * chips})


@pytest.mark.parametrize(("seat", "blind"), [("first", 1 / 18), ("second", 1 / 6)])
def test_kuhn_with_and_without_knowing_the_opponent(seat, blind):
    found = best("kuhn", ARCHETYPES, f"environment={{seat: {seat}, reward_scale: 1}}")
    assert found["ceiling"]["reward"] == pytest.approx(5 / 18)
    assert found["blind_ceiling"]["reward"] == pytest.approx(blind)


def test_the_equilibrium_concedes_only_the_games_value():
    found = best("kuhn", "cfr", "environment={seat: first, reward_scale: 1}")
    assert found["ceiling"]["reward"] == pytest.approx(-1 / 18, abs=0.003)


@pytest.mark.parametrize(
    ("population", "knowing", "blind"),
    [
        ("rps-favourite, {name: rps-favourite, throw: paper}", (1, 1), (1 / 2, 1 / 2)),
        ("rps-cycle, rps-copycat, rps-counter", (1, 1), (1 / 3, 0)),
        ("{name: noisy, opponent: rps-favourite, noise: 0.3}", (0.8, 0.7), (0.8, 0.7)),
        ("{name: random, weight: 3}, rps-cycle", (1 / 2, 1 / 4), (1 / 3, 0)),
    ],
)
def test_rock_paper_scissors(population, knowing, blind):
    found = best("quickstart", population)
    assert tuple(found["ceiling"].values()) == pytest.approx(knowing)
    assert tuple(found["blind_ceiling"].values()) == pytest.approx(blind)


def test_tic_tac_toe_against_scripted_players():
    found = best("tictactoe", "random, pattern, mcts", "environment.seat=first")
    assert found.keys() == {"ceiling_by_opponent"}
    assert found["ceiling_by_opponent"] == {
        "random": pytest.approx({"success": 191 / 192, "reward": 10 * 191 / 192}),
        "pattern": {"success": 1, "reward": 10},
    }


@pytest.mark.parametrize("opponent", ["{name: noisy, opponent: mcts}", "mcts"])
def test_an_opponent_whose_play_is_unknown_gives_no_ceiling(opponent):
    assert best("kuhn", opponent) == {"ceiling_by_opponent": {}}
