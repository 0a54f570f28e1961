import pytest

import mage_core
from mage_core.registry import Registry

# These need data, so their plugins' tests run them.
ELSEWHERE = {"alfworld", "alfworld/fetch", "paper/alfworld", "paper/webshop"}
RECIPES = sorted(Registry().provided("recipe").keys() - ELSEWHERE - {"paper/common"})
STUDIES = ("rps/", "kuhn/", "tictactoe/", "doors/", "sokoban/", "webshop/")


@pytest.mark.parametrize(
    "recipe", [pytest.param(r, marks=[pytest.mark.slow] * r.startswith(STUDIES)) for r in RECIPES]
)
def test_every_recipe_runs_a_step(run_a_step, recipe):
    run_a_step(recipe)


@pytest.mark.pretrained
def test_quickstart_learns_to_adapt(tmp_path):
    after = mage_core.train("quickstart", out=tmp_path).after
    assert after.attempts[2].success >= 0.9
    for attempt in (after.attempts[0], *after.controls["no_memory"].attempts):
        assert attempt.success == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.pretrained
@pytest.mark.parametrize(("recipe", "attempt", "gain"), [("kuhn", 2, 1.0), ("tictactoe", 0, 2.5)])
def test_a_game_is_played_better_after_training(tmp_path, recipe, attempt, gain):
    run = mage_core.train(recipe, out=tmp_path)
    assert run.after.attempts[attempt].reward > run.before.attempts[attempt].reward + gain
