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


@pytest.mark.parametrize(
    ("game", "opponent"),
    [
        *((game, "mcts") for game in ("connect_four", "leduc_poker", "liars_dice", "phantom_ttt")),
        *((game, "{name: cfr, iterations: 2}") for game in ("leduc_poker", "liars_dice")),
    ],
)
def test_the_solvers_beat_random_play(rollout, game, opponent):
    options = (f"population=[{opponent}]", "episodes.attempts=1")
    episodes = rollout(config(game), *options, groups=8 if game == "connect_four" else 150)
    assert sum(episode.outcomes[0].reward for episode in episodes) < 0


@pytest.mark.parametrize(
    ("game", "opponent", "message"),
    [("connect_four", "cfr", "more than 300,000 states"), ("hanabi", "mcts", "only at its end")],
)
def test_a_solver_refuses_a_game_that_it_cannot_play(rollout, game, opponent, message):
    with pytest.raises(UserError, match=message):
        rollout(config(game), f"population=[{opponent}]")


def test_a_guess_at_hidden_dice_fits_what_is_known_and_not_what_is_hidden():
    guesses = {}
    for seed in range(60):
        match = OpenSpiel(game="liars_dice", seat="first").start("0", random.Random(seed))
        match.step("1-3")
        hidden, own, bid = match.state.history()
        drawn = [match.view().imagine(random.Random(n)).history() for n in range(40)]
        assert {tuple(each[1:]) for each in drawn} == {(own, bid)}
        guesses[hidden] = tuple(each[0] for each in drawn)
    assert len(guesses) == 6
    (always,) = set(guesses.values())
    assert set(always) == set(range(6))


def test_the_opponent_can_only_guess_at_the_hidden_card():
    match = OpenSpiel(game="kuhn_poker", seat="second").start("0", random.Random(0))
    own = match.state.history()[0]
    deals = {tuple(match.view().imagine(random.Random(seed)).history()) for seed in range(30)}
    assert deals == {(own, card) for card in range(3) if card != own}
