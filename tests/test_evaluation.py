import json
import random

import pytest

import mage_core
from mage_core import MetaEpisode, Turn, UserError
from mage_core.evaluation import intervals
from mage_core.evaluation.results import Gain, Results
from mage_core.trajectory import Outcome

RANDOM = "engine=random"
COUNTING = """
import os, random
from mage_core.rollout.engines import Random

@attrs.frozen
class Counting(Random):
    '''Counts its answers in a file, and stops like Ctrl-C after $LIMIT of them.'''

    async def generate(self, request):
        import asyncio
        await asyncio.sleep(random.Random(request.seed).random() / 500)
        with open("asked", "a+") as file:
            if file.tell() == int(os.environ["LIMIT"]):
                raise KeyboardInterrupt
            file.write(".")
        return attrs.evolve(await super().generate(request), usage=(2, 1))

@hookimpl
def mage_engines():
    return {"counting": Counting}
"""


def episode(number, task, *rewards):
    outcomes = tuple(Outcome(str(task), reward, reward > 0, "") for reward in rewards)
    turns = (Turn(attempt=0, kind="play"),)
    return MetaEpisode(group=str(number), opponent=None, turns=turns, outcomes=outcomes)


def coverage(draw, truth):
    found = [draw(random.Random(seed)) for seed in range(400)]
    return sum(low <= truth <= high for low, high in found) / len(found)


@pytest.mark.parametrize(("chance", "tasks"), [(0.5, 128), (0.03, 128), (0.97, 64), (0.3, 12)])
@pytest.mark.parametrize("figure", ["success", "reward"])
def test_intervals_cover_the_truth(chance, tasks, figure):
    def draw(rng):
        samples = [(task, float(rng.random() < chance)) for task in range(tasks)]
        return (intervals.share if figure == "success" else intervals.amount)(samples).interval

    assert 0.93 <= coverage(draw, chance) <= (0.975 if chance == 0.5 else 1)


def test_a_repeated_task_counts_once():
    def draw(rng, apart):
        easy = [rng.random() < 0.5 for _ in range(20)]
        episodes = [
            episode(n, n if apart else n % 20, float(rng.random() < (0.9 if easy[n % 20] else 0.1)))
            for n in range(120)
        ]
        return Results.of(episodes, 1).attempts[0].intervals["success"]

    assert coverage(lambda rng: draw(rng, apart=False), 0.5) >= 0.93
    assert coverage(lambda rng: draw(rng, apart=True), 0.5) < 0.8


def test_the_gains_interval_covers_the_truth_and_is_narrowed_by_pairing():
    def draw(rng):
        luck = [rng.random() for _ in range(100)]
        pairs = [(episode(n, n, 0, x < 0.6), episode(n, n, 0, x < 0.5)) for n, x in enumerate(luck)]
        return Gain.of(pairs, 2).later.intervals["success"]

    assert coverage(draw, 0.1) >= 0.93
    low, high = draw(random.Random(0))
    assert high - low < 0.17  # Unpaired, it would be 0.27.


def test_one_task_is_judged_by_its_meta_episodes_and_one_meta_episode_not_at_all():
    many = Results.of([episode(n, "only", n % 2) for n in range(100)], 1).attempts[0]
    assert many.intervals["success"] == pytest.approx((0.4, 0.6), abs=0.01)
    assert Results.of([episode(0, "only", 1)], 1).attempts[0].intervals["success"] is None


@pytest.mark.parametrize("recipe", ["quickstart", "paper/kuhn", "sokoban"])
def test_an_agent_that_ignores_its_memory_gains_exactly_nothing(recipe):
    found = mage_core.evaluate(recipe, [RANDOM, "eval={attempts: 10, tasks: 12}"])
    assert found.gain.keys() == {"no_memory", "other_memory"}
    for gain in found.gain.values():
        assert [(a.played, a.success, a.reward) for a in gain.attempts] == [(12, 0, 0)] * 10


def test_a_model_that_is_never_shown_its_memory_gains_nothing(adapted):
    found = mage_core.evaluate(adapted.path, {"prompts.play": "{{ rules }}\n{{ observation }} > "})
    assert [gain.later.reward for gain in found.gain.values()] == [0, 0]


def test_an_agent_that_adapts_gains_over_both_controls(adapted):
    for gain in adapted.after.gain.values():
        assert gain.attempts[0].success == 0
        low, high = gain.attempts[2].intervals["success"]
        assert 0.45 < low < high < 0.8
    # Another's memory is right just when the other met the same opponent.
    other = adapted.after.controls["other_memory"].attempts[2]
    assert other.success == pytest.approx(1 / 3, abs=0.1)


def test_the_gain_plays_every_attempt_while_the_results_stop_at_a_success():
    options = [RANDOM, "episodes.stop_on_success=true", "eval.tasks=60"]
    found = mage_core.evaluate("quickstart", options)
    alone = mage_core.evaluate("quickstart", [*options, "eval.controls=[]"])
    assert found.attempts == alone.attempts
    assert found.attempts[2].played < found.gain["no_memory"].attempts[2].played == 60


def test_draws_are_counted_against_an_opponent_only():
    thrown = mage_core.evaluate("quickstart", [RANDOM, "eval.controls=[]"]).overall
    assert thrown.draws == pytest.approx(1 / 3, abs=0.05)
    assert thrown.reward == pytest.approx(thrown.success - (1 - thrown.success - thrown.draws))
    assert mage_core.evaluate("sokoban", [RANDOM, "eval.tasks=2"]).overall.draws is None


@pytest.mark.parametrize("limit", [0, 150, 215, 300])
def test_an_interrupted_evaluation_pays_for_no_answer_twice(
    mage, plugin, monkeypatch, tmp_path, limit
):
    command = ("eval", "quickstart", plugin(COUNTING), "engine=counting", "eval.tasks=40", "--json")
    monkeypatch.setenv("LIMIT", "-1")
    whole = mage(*command, "--out", "whole").out
    needed = len((tmp_path / "asked").read_text())
    assert json.loads(whole)["tokens"] == {"prompt": 2 * needed, "response": needed}
    (tmp_path / "asked").unlink()

    monkeypatch.setenv("LIMIT", str(limit))
    assert mage(*command, "--out", "broken").status == 130
    for name in (".answers.jsonl", "trajectories/eval.jsonl"):
        with (tmp_path / "broken" / name).open("a") as file:
            file.write('{"half a li')
    monkeypatch.setenv("LIMIT", "-1")
    assert [mage(*command, "--out", "broken").out for _ in range(2)] == [whole, whole]
    assert len((tmp_path / "asked").read_text()) == needed
    for file in (tmp_path / "whole/trajectories").iterdir():
        assert file.read_text() == (tmp_path / "broken/trajectories" / file.name).read_text()


def test_an_evaluation_does_not_go_on_with_other_weights(short, tmp_path):
    run, out = tmp_path / "run", tmp_path / "out"
    mage_core.train("quickstart", short, out=run)
    mage_core.evaluate(run, out=out)
    mage_core.train("quickstart", [*short, "train.steps=5"], out=run, resume=True)
    with pytest.raises(UserError, match="the model has changed"):
        mage_core.evaluate(run, ["train.steps=4"], out=out)


def throws(rollout, opponent, groups=1):
    episodes = rollout("quickstart", f"population=[{opponent}]", groups=groups)
    return [[outcome.observation.split()[-1] for outcome in e.outcomes] for e in episodes]


def test_an_opponent_can_switch_in_the_middle_of_a_meta_episode(rollout):
    switch = (
        "{name: switch, first: rps-favourite, then: {name: rps-favourite, throw: paper}, after: 2}"
    )
    assert throws(rollout, switch) == [["rock", "rock", "paper"]]


def test_any_opponent_can_be_noisy(rollout):
    seen = sum(throws(rollout, "{name: noisy, opponent: rps-favourite, noise: 0.3}", 400), [])  # noqa: RUF017
    assert seen.count("rock") / len(seen) == pytest.approx(0.8, abs=0.04)
    nested = "{name: noisy, opponent: {name: switch, first: mcts, then: cfr}}"
    assert not any(e.failure for e in rollout("kuhn", f"population=[{nested}]", groups=9))
    with pytest.raises(UserError, match="plays only kuhn"):
        throws(rollout, "{name: noisy, opponent: kuhn-aggressive}")
