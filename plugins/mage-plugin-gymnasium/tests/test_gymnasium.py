import json

import pytest

from mage_core import load_config, testing

GUESS = """
import random

class Guess:
    closed = 0

    def __init__(self, highest):
        self.highest = highest

    def reset(self, seed=None):
        self.secret = random.Random(seed).randint(1, self.highest)
        return "Guess my number.", {}

    def step(self, action):
        right = int(action) == self.secret
        return "Yes." if right else "No.", 2 * right, right, False, {}

    def close(self):
        Guess.closed += 1
"""
LAKE = {
    "entry_point": "gymnasium:make",
    "arguments": {"id": "FrozenLake-v1", "render_mode": "ansi"},
}


@pytest.fixture
def config(tmp_path):
    (tmp_path / "guess.py").write_text(GUESS)
    text = "{name: gymnasium, entry_point: 'guess:Guess', folder: ., arguments: {highest: 1}}"
    (tmp_path / "guess.yaml").write_text(f"environment: {text}")
    return tmp_path / "guess.yaml"


def test_a_class_beside_the_config_is_played(mage, config):
    printed = mage("play", config, "--json", stdin="many\n2\n1\n").out
    seen = [json.loads(line) for line in printed.splitlines()]
    assert [(x["observation"].split("\n")[0], x["reward"], x["success"]) for x in seen[1:]] == [
        ("That is not a legal action.", 0, False),
        ("No.", 0, False),
        ("Yes.", 2, True),
    ]
    testing.check_environment(load_config(config).environment)
    assert __import__("guess").Guess.closed > 10


def test_one_of_gymnasiums_own_is_played_by_its_drawing(rollout):
    config = {"environment": {"name": "gymnasium"} | LAKE}
    testing.check_environment(load_config(config).environment)
    turns = [turn for episode in rollout(config, groups=5) for turn in episode.turns]
    assert {turn.answer for turn in turns if turn.kind == "play"} == set("0123")


def test_a_run_imports_nothing_until_it_is_trusted(mage, config, short):
    mage("train", config, *short, "environment.max_turns=1", "train.steps=1", "--out", "run")
    assert "gymnasium, which can run code" in mage("eval", "run").err
    assert mage("eval", "run", "--trust").status == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("entry_point=gess:Guess", "No module named 'gess'"),
        ("arguments={lowest: 1}", "lowest"),
        ("entry_point=guess", "must match"),
    ],
)
def test_a_mistake_is_named(mage, config, option, message):
    result = mage("eval", config, f"environment.{option}")
    assert (result.status, message in result.err) == (2, True)
