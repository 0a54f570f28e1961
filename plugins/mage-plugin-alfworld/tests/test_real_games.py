"""Compares the plugin with recordings, and with TextWorld as it comes."""

import asyncio
import json
import random
import sys

import pytest

from mage_plugin_alfworld.environment import AlfWorld
from mage_plugin_alfworld.games import TASK_TYPES, task_type
from mage_plugin_alfworld.names import readable

SPLITS = {"train": 54, "valid_train": 200, "valid_seen": 140, "valid_unseen": 134}
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("textworld")]


def test_the_walkthroughs_replay_word_for_word(mage, reference_data, real_games):
    lines = (reference_data / "alfworld/walkthroughs_move.jsonl").read_text().splitlines()
    assert len(lines) == 32
    for recorded in map(json.loads, lines):
        task = recorded["game"].removeprefix("json_2.1.1/").removesuffix("/game.tw-pddl")
        options = (f"environment={{data: {real_games['move']}, max_turns: 99}}", "--task", task)
        actions = "\n".join(step["action"] for step in recorded["steps"])
        played = mage("play", "alfworld", *options, "--json", stdin=actions).out.splitlines()
        assert [
            (x["observation"], x["actions"], x["success"]) for x in map(json.loads, played)
        ] == [
            (step["observation"], step["admissible_commands"], step.get("won", False))
            for step in [recorded, *recorded["steps"]]
        ]


@pytest.mark.parametrize("split", SPLITS)
def test_every_game_loads(real_games, split):
    environment = AlfWorld(real_games["move"])
    tasks = environment.tasks(split)
    assert len(tasks) == SPLITS[split]
    assert set(map(task_type, tasks)) == set(TASK_TYPES.values())

    async def start_all():
        return await asyncio.gather(*(environment.start(task, None) for task in tasks))

    for visit in asyncio.run(start_all()):
        seen = visit.observe()
        assert (seen.goal.startswith("Your task is to: "), "look" in seen.actions) == (True, True)


@pytest.mark.parametrize(("grammar", "verb"), [("move", "move"), ("put", "put")])
def test_random_play_equals_plain_textworld(real_games, grammar, verb, monkeypatch):
    from textworld import EnvInfos
    from textworld.envs.pddl import PddlEnv

    monkeypatch.setattr(sys, "argv", sys.argv)  # TextWorld overwrites it.
    environment, rng, verbs = AlfWorld(real_games[grammar]), random.Random(0), set()
    plain = PddlEnv(EnvInfos(won=True, admissible_commands=True))

    async def compare(task):
        visit, state = await environment.start(task, rng), plain.reset()
        for _ in range(25):
            seen = visit.observe()
            assert (seen.text, list(seen.actions)) == (state.feedback, state.admissible_commands)
            assert seen.success == state.won
            # Choosing the verb first gets things done more often than choosing a command.
            verbs.add(chosen := rng.choice(sorted({action.split()[0] for action in seen.actions})))
            action = rng.choice([action for action in seen.actions if action.startswith(chosen)])
            await visit.step(action)
            state, _, _ = plain.step(action)

    for task in {task_type(task): task for task in environment.tasks("valid_unseen")}.values():
        plain.load(str(real_games[grammar] / "json_2.1.1" / task / "game.tw-pddl"))
        for identifier, name in readable(plain._entity_infos).items():
            plain._entity_infos[identifier].name = name
        for _ in range(2):
            asyncio.run(compare(task))
    assert verbs & {"move", "put"} == {verb}
