import itertools
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mage_core import MetaEpisode, Turn
from mage_core.credit.normalizers import Batch, PerGroup, PerOpponent
from mage_core.credit.shapers import Cumulative, Differential, Final, Single

SHAPERS = [Differential(), Cumulative(), Single(), Final()]
rewards = st.lists(st.lists(st.floats(-10, 10), min_size=1, max_size=4), min_size=1, max_size=4)


def episode(attempts, group="g", opponent="o", reflect=True):
    turns = []
    for number, earned in enumerate(attempts):
        turns += [Turn(attempt=number, kind="reflect")] * (reflect and number > 0)
        turns += [Turn(attempt=number, kind="play", reward=reward) for reward in earned]
    return MetaEpisode(group=group, opponent=opponent, turns=tuple(turns))


def advantages(episodes, normalizer, shaper=SHAPERS[2]):
    credited = normalizer.normalize([shaper.shape(each) for each in episodes])
    return [turn.advantage for each in credited for turn in each.turns]


@pytest.mark.parametrize(
    ("shaper", "scores", "returns"),
    [
        (Differential(0.5, 0.25), [3, 3, 0, 5, 5], [1.8125, 3.625, 2.5, 2.5, 5]),
        (Cumulative(0.5, 0.25), [3, 3, 0, 8, 8], [2.5, 3, 4, 4, 8]),
        (Single(0.5), [3, 3, 0, 8, 8], [2, 2, 4, 4, 8]),
        (Final(0.5), [8, 8, 0, 8, 8], [2, 4, 4, 4, 8]),
    ],
)
def test_shapers_give_the_worked_values(shaper, scores, returns):
    turns = shaper.shape(episode([[1, 2], [0, 8]])).turns
    assert [turn.score for turn in turns] == scores
    assert [turn.return_ for turn in turns] == returns


@given(rewards)
def test_undiscounted_differences_add_up_to_the_last_reward(attempts):
    first = Differential(1, 1).shape(episode(attempts)).turns[0]
    assert first.return_ == pytest.approx(sum(attempts[-1]), abs=1e-9)


@given(rewards, st.sampled_from(SHAPERS))
def test_reflections_take_the_next_return_and_change_no_other(attempts, shaper):
    turns = shaper.shape(episode(attempts)).turns
    plays = tuple(turn for turn in turns if turn.kind == "play")
    assert plays == shaper.shape(episode(attempts, reflect=False)).turns
    for turn, following in itertools.pairwise(turns):
        assert turn.return_ == turn.shaped_reward + turn.discount * following.return_
        assert turn.kind == "play" or (turn.score, turn.return_) == (0, following.return_)


@given(st.lists(rewards, min_size=1, max_size=5), st.sampled_from(SHAPERS))
def test_advantages_of_peers_add_up_to_zero(group, shaper):
    total = math.fsum(advantages(map(episode, group), PerOpponent(), shaper))
    assert total == pytest.approx(0, abs=1e-8)


@given(st.floats(-100, 100), st.integers(1, 9), st.sampled_from(["none", "std"]))
def test_equal_rewards_give_exactly_zero(reward, size, scale):
    assert set(advantages([episode([[reward]])] * size, PerOpponent(scale=scale))) == {0}


def test_equal_rewards_added_in_another_order_give_exactly_zero():
    group = [episode([[0.1, 0.2, 0.3]]), episode([[0.3, 0.2, 0.1]])]
    assert set(advantages(group, PerOpponent(step_weight=0, scale="std"))) == {0}


@pytest.mark.parametrize(
    ("normalizer", "expected"),
    [(PerOpponent, [-1, 1, 0, 0]), (PerGroup, [-4, -2, 6, 0]), (Batch, [-8, -6, 2, 12])],
)
def test_normalizers_differ_in_their_peers(normalizer, expected):
    played = [(0, "g", "a"), (2, "g", "a"), (10, "g", "b"), (20, "h", "a")]
    episodes = [episode([[reward]], group, opponent) for reward, group, opponent in played]
    assert advantages(episodes, normalizer(step_weight=0)) == expected


def test_anchors_within_an_attempt_are_not_compared_with_other_attempts():
    alone = [episode([[0], [4]], reflect=False)]
    assert advantages(alone, PerOpponent(anchors="across")) == [-4, 4]
    assert advantages(alone, PerOpponent(anchors="within")) == [-2, 2]


@pytest.mark.parametrize(
    ("key", "overrides"),
    [
        ("advantage", []),
        ("advantage_std", ["normalizer.scale=std"]),
        ("advantage_episode_only", ["normalizer.step_weight=0"]),
    ],
)
@pytest.mark.parametrize("recipe", ["quickstart", "kuhn", "tictactoe"])
def test_score_matches_the_authors_values(mage, reference_data, recipe, key, overrides):
    result = mage("score", recipe, reference_data / "credit/meta_episodes.jsonl", *overrides)
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert len(lines) == 24
    for turn in (turn for line in lines for turn in line["turns"]):
        expected = [turn["expected"][name] for name in ("score", "return", key)]
        found = [turn["score"], turn["return"], turn["advantage"]]
        assert found == pytest.approx(expected, abs=1e-4)
