import functools
import random

import pytest

import mage_core
from mage_plugin_doors.game import DOORS, LOOK, Doors


def visit(action, hiding="10 behind C", cost=0.3):
    game = Doors(cost).start("0", random.Random(0))
    game.reply(hiding)
    before = game.observe()
    game.step(action)
    return before, game.observe()


def test_only_looking_tells_where_the_prize_is():
    seen = {action: visit(action)[1] for action in (*DOORS, LOOK)}
    assert [each.reward for each in seen.values()] == pytest.approx([0, 0, 10, 0, 0, -1])
    assert [each.text for each in seen.values()] == [*"-----", "C"]
    assert [action for action, each in seen.items() if each.success] == ["C"]
    assert visit("A")[0] == visit("A", "100 behind E")[0]


@pytest.mark.parametrize("cost", [0, 0.3, 1.6, 2])
def test_the_best_values_are_those_of_the_readme(cost):
    """Searches every policy, as a choice for each history of what the player has seen."""

    @functools.cache
    def best(possible, left):
        def worth(action):
            seen = {door: visit(action, f"1 behind {door}", cost)[1] for door in possible}
            texts = {each.text for each in seen.values()}
            alike = [tuple(d for d in possible if seen[d].text == text) for text in texts]
            now = sum(each.reward for each in seen.values()) / len(DOORS)
            return now + sum(best(doors, left - 1) for doors in alike)

        return max(map(worth, (*DOORS, LOOK))) if left else 0

    assert 3 * best(DOORS, 1) == pytest.approx(0.6)
    assert best(DOORS, 3) == pytest.approx(max(0.6, 2.2 - cost))


def test_the_ceilings_count_each_keepers_prize():
    found = mage_core.evaluate("doors/prizes", ["engine=random", "eval.tasks=5"])
    assert found.ceiling == pytest.approx({"success": 1, "reward": 40.6})
    assert found.blind_ceiling == pytest.approx({"success": 0.2, "reward": 20})


def test_credit_across_attempts_teaches_a_first_attempt_to_pay_for_information(tmp_path):
    first, *later = mage_core.train("doors", out=tmp_path).after.attempts
    assert first.measures["looked"] == 1
    assert [attempt.success for attempt in later] == [1, 1]


@pytest.mark.slow
def test_without_that_credit_it_never_looks(tmp_path):
    after = mage_core.train("doors", ["shaper=single"], out=tmp_path).after
    assert after.overall.measures["looked"] == 0
