import asyncio
import importlib.util
import json

import psutil
import pytest

import mage_core
from mage_core import UserError, testing
from mage_plugin_alfworld.environment import AlfWorld
from mage_plugin_alfworld.games import solvable_tasks
from mage_plugin_alfworld.names import readable
from mage_plugin_alfworld.workers import Worker, shared_workers

TASK = "train/pick_and_place_simple-Mug-None-Bed-1/a"
SOLUTION = ["go to desk 1", "take mug 2 from desk 1", "go to bed 1", "move mug 2 to bed 1"]


def test_the_rules_name_no_verb_that_one_grammar_lacks():
    assert not {"put", "move"} & set(AlfWorld.rules.lower().split())


def test_things_are_numbered_downwards():
    identifiers = ["mug_bar_a", "mug_bar_b", "sink_bar_a_bar_sinkbasin", "loc_minus_1_dot_5"]
    names = readable(identifiers)
    assert [names[each] for each in identifiers] == ["mug 2", "mug 1", "sinkbasin 1", "loc-1.5 "]


def test_only_solvable_games_of_the_six_types_are_tasks(house):
    assert solvable_tasks(house / "json_2.1.1", "train") == (TASK,)
    with pytest.raises(UserError, match="It has: train, valid_seen, valid_train, valid_unseen"):
        solvable_tasks(house / "json_2.1.1", "dev")


def test_missing_games_and_a_missing_textworld_are_explained(mage, house, monkeypatch, tmp_path):
    monkeypatch.setenv("ALFWORLD_DATA", str(tmp_path))
    assert "alfworld-download" in mage("train", "alfworld").err
    monkeypatch.setenv("ALFWORLD_DATA", str(house))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "--group alfworld" in mage("train", "alfworld").err


@pytest.mark.usefixtures("textworld")
class TestOnTextWorld:
    def test_a_game_is_played_to_its_win(self, mage, house):
        options = (f"environment.data={house}", "--task", TASK, "--json")
        result = mage("play", "alfworld", *options, stdin="\n".join(["dance", *SOLUTION]))
        first, refused, *_, last = map(json.loads, result.out.splitlines())
        assert first["observation"].endswith("Your task is to: bring the mug to the bed.")
        assert (refused["observation"], refused["actions"]) == ("Nothing happens.", SOLUTION[:1])
        assert (last["reward"], last["done"], last["success"]) == (10, True, True)

    def test_an_outline_tells_what_is_held_and_a_find_is_paid_once(self, house):
        async def play():
            visit = await AlfWorld(house, show="outline", find_reward=3).start(TASK, None)
            for action in [*SOLUTION[:2], "move mug 2 to desk 1", *SOLUTION[1:]]:
                await visit.step(action)
                seen.append(visit.observe())

        seen = []
        asyncio.run(play())
        assert [each.reward for each in seen] == [0, 3, 0, 0, 0, 10]
        assert [each.measures["found"] for each in seen] == [0, 1, 1, 1, 1, 1]
        assert (seen[0].shown, seen[4].shown) == (
            "Can: take mug.",
            "Holding mug. Can: move mug to bed.",
        )

    def test_training_draws_from_its_own_split(self, run_a_step, house, tmp_path):
        run_a_step("alfworld", f"environment.data={house}", "train.split=valid_train")
        kept = "".join(path.read_text() for path in tmp_path.glob("run/trajectories/*"))
        assert ("Bed-4/a" in kept, "Bed-1/a" in kept) == (True, False)

    def test_no_transition_is_computed_twice(self, rollout, house, monkeypatch):
        asked, ask = [], Worker.ask
        monkeypatch.setattr(Worker, "ask", lambda *given: asked.append(given) or ask(*given))
        episodes = rollout("alfworld", f"environment.data={house}", size=8)
        plays = [turn for episode in episodes for turn in episode.turns if turn.kind == "play"]
        assert (
            len(asked) == 1 + len({(turn.anchor, turn.answer) for turn in plays}) < len(plays) / 2
        )
        assert len({turn.anchor for turn in plays}) <= 2 * 3 * 3

    def test_the_goal_stays_in_the_prompt_when_its_observation_goes(self, rollout, scripted, house):
        engine = scripted(lambda request: request.choices[0])
        rollout("alfworld", f"environment.data={house}", "rollout.observations=1", engine=engine)
        assert "You are on a bed" not in engine.requests[1].prompt
        assert {request.prompt.count("bring the mug") for request in engine.requests} == {1}

    def test_results_are_given_by_task_type(self, mage, house):
        options = (f"environment.data={house}", "engine=random", "eval.tasks=8")
        found = mage_core.evaluate("alfworld", options)
        assert {name: each[0].played for name, each in found.by_category.items()} == {
            "pick": 4,
            "pick-two": 4,
        }
        assert "\npick-two " in mage("eval", "alfworld", *options).out
        only = mage_core.evaluate("alfworld", [*options, "environment.task_types=[pick]"])
        assert list(only.by_category) == ["pick"]

    def test_memory_is_flat_over_thousands_of_resets(self, house):
        worker, sizes = Worker(), []
        for resets in (100, 2000):
            for _ in range(resets):
                worker.ask(house / "json_2.1.1" / TASK / "game.tw-pddl", ()).result()
            sizes.append(psutil.Process(worker.process.pid).memory_info().rss)
        worker.stop()
        assert sizes[1] - sizes[0] < 10e6

    def test_a_worker_that_hangs_costs_one_call(self, house, monkeypatch):
        worker, game = Worker(), house / "json_2.1.1" / TASK / "game.tw-pddl"
        first = worker.ask(game, ()).result()
        psutil.Process(worker.process.pid).suspend()
        with monkeypatch.context() as patch:
            patch.setattr("mage_plugin_alfworld.workers.PATIENCE", 0.1)
            with pytest.raises(UserError, match="hung"):
                worker.ask(game, ()).result()
        assert worker.ask(game, ()).result().text == first.text
        worker.stop()

    def test_a_dead_worker_is_replaced_and_a_damaged_game_is_named(self, house):
        async def play():
            visit = await AlfWorld(house, workers=1).start(TASK, None)
            shared_workers(1).all[0].process.kill()
            shared_workers(1).all[0].process.wait()
            for action in SOLUTION:
                await visit.step(action)
            return visit.observe()

        assert asyncio.run(play()).success
        (house / "json_2.1.1" / TASK).with_name("b").joinpath("game.tw-pddl").write_text("{}")
        with pytest.raises(UserError, match=r"can't play .*Bed-1/b"):
            asyncio.run(AlfWorld(house, workers=1).start(TASK[:-1] + "b", None))

    @pytest.mark.parametrize("recipe", ["alfworld", "alfworld/fetch", "paper/alfworld"])
    def test_the_recipes_run_a_step(self, run_a_step, house, recipe):
        run_a_step(recipe, f"environment.data={house}")

    def test_it_keeps_an_environments_promises(self, house):
        testing.check_environment(AlfWorld(house, workers=1))

    def test_every_method_works(self, every_method, house):
        every_method("alfworld", f"environment.data={house}")
