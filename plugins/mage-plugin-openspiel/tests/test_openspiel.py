import random

import pytest

from mage_core import UserError, load_config
from mage_plugin_openspiel.environment import OpenSpiel


def config(game):
    return {"environment": {"name": "openspiel", "game": game}, "population": ["random"]}


@pytest.mark.parametrize("game", ["connect_four", "leduc_poker", "liars_dice", "nim"])
def test_a_game_plays_to_its_end_and_repeats_with_its_seed(rollout, game):
    episodes = rollout(config(game), groups=10)
    assert not any(turn.invalid for episode in episodes for turn in episode.turns)
    outcomes = [outcome for episode in episodes for outcome in episode.outcomes]
    assert {outcome.success for outcome in outcomes} == {True, False}
    assert all(outcome.success == (outcome.reward > 0) for outcome in outcomes)
    assert (
        rollout(config(game), groups=10) == episodes != rollout(config(game), "seed=1", groups=10)
    )


@pytest.mark.parametrize(
    ("game", "message"),
    [("matrix_rps", "don't take turns"), ("hearts", "4 players"), ("chses", "has no game")],
)
def test_a_game_of_another_kind_is_refused(game, message):
    with pytest.raises(UserError, match=message):
        load_config(config(game))


@pytest.mark.parametrize(
    ("seat", "seats"), [("first", [0, 0]), ("second", [1, 1]), ("mixed", [0, 1])]
)
def test_the_seat_is_fixed_or_follows_the_task(seat, seats):
    environment = OpenSpiel(game="nim", seat=seat)
    assert [environment.start(task, random.Random(0)).player for task in "01"] == seats


def test_the_opponent_can_only_guess_at_the_hidden_card():
    match = OpenSpiel(game="kuhn_poker", seat="second").start("0", random.Random(0))
    own = match.state.history()[0]
    deals = {tuple(match.view().imagine(random.Random(seed)).history()) for seed in range(30)}
    assert deals == {(own, card) for card in range(3) if card != own}
