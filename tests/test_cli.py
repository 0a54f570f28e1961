import json
import os
import subprocess
import sys

import pytest

from mage_core import Model

TURN = {"attempt": 0, "kind": "play", "anchor": "s", "reward": 1, "penalty": 0}


def line(**changes):
    return json.dumps({"format": 1, "group": "g", "opponent": "o", "turns": [TURN | changes]})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "quickstrat"], "Did you mean 'quickstart'"),
        (["train", "quickstart", "train.stesp=1"], "Did you mean 'steps'"),
        (["train", "quickstart", "optimizer=gpro"], "Did you mean 'grpo'"),
        (["train", "quickstart", "population=[mcts]"], "only OpenSpiel games"),
        (["train", "tictactoe", "population=[kuhn-aggressive]"], "plays only kuhn"),
        (["train", "kuhn", "population=[rps-copycat]"], "rps-copycat played"),
        (["train", "kuhn", "eval.suites.a.population=[pattern]"], "plays only tictactoe"),
        (["train", "kuhn", "population=[]"], "needs an opponent"),
        (["train", "kuhn", "method=react"], "trains nothing"),
        (["train", "kuhn", "engine=random"], "only `mage eval`"),
        (["train", "kuhn", "--resume"], "no run to resume"),
        (["train", "kuhn", "--out", "/dev/null/run"], "/dev/null"),
        (["eval", "kuhn", "eval.split=dev"], "no 'dev'"),
        (["eval", "kuhn", "environment=null"], "names no environment"),
        (["eval", "."], "holds no run"),
        (["play", "kuhn", "--task", "x"], "tasks are numbers"),
        (["score", "kuhn", os.devnull], "is empty"),
        (["score", "kuhn", "gone.jsonl"], "can't read gone.jsonl"),
    ],
)
def test_a_mistake_gets_one_message_before_any_model_loads(
    mage, monkeypatch, tmp_path, arguments, message
):
    monkeypatch.setattr(Model, "policy", property(lambda _: pytest.fail("a model was loaded")))
    result = mage(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("missing", ["folder", "config.json", "model.safetensors", "tokenizer*"])
def test_a_missing_model_gets_one_message_and_leaves_no_run(mage, make_model, tmp_path, missing):
    folder = tmp_path / "no" / "model" if missing == "folder" else make_model()
    for path in folder.glob(missing):
        path.unlink()
    result = mage("train", "quickstart", f"model.path={folder}")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "model.path" in result.err
    assert not list(tmp_path.iterdir())


def test_a_damaged_model_gets_one_message(mage, make_model):
    folder = make_model()
    (folder / "model.safetensors").write_bytes(b"half a download")
    result = mage("eval", "quickstart", f"model.path={folder}")
    assert (result.status, result.err.count("\n")) == (2, 1)


@pytest.mark.parametrize("command", ["plugins", "config kuhn", "eval tictactoe engine=random"])
def test_commands_that_need_no_model_never_import_torch(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "mage_core", *command.split()]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert "mage_core.registry" in imports
    assert "torch" not in imports


def test_plugins_lists_each_component_with_its_package(mage):
    listed = {
        (each["kind"], each["name"]): each for each in json.loads(mage("plugins", "--json").out)
    }
    assert listed["opponent", "mcts"]["package"] == "mage-plugin-mcts"
    assert "simulations" in listed["opponent", "mcts"]["options"]
    assert all(each["summary"] for each in listed.values())
    assert "per-opponent" in mage("plugins").out


def test_play_prints_a_line_at_the_start_and_after_each_action(mage):
    arguments = ("play", "quickstart", "population=[rps-favourite]")
    result = mage(*arguments, "--json", stdin="\ufeffdance\r\nPaper\r\nrock\r\n")
    first, refused, last = map(json.loads, result.out.splitlines())
    assert first["actions"] == refused["actions"] == ["rock", "paper", "scissors"]
    assert last == {
        "observation": "The opponent threw rock",
        "actions": [],
        "reward": 1,
        "done": True,
        "success": True,
    }
    assert mage(*arguments, stdin="paper").out.endswith("Reward: 1\nSuccess.\n")


def test_eval_reports_each_attempt_and_the_control(mage, tmp_path):
    options = ("engine=random", "eval.attempts=4", "eval.tasks=900", "eval.suites.b.eval.tasks=7")
    found = json.loads(mage("eval", "quickstart", *options, "--json", "--out", "e").out)
    assert [a["success"] for a in found["attempts"]] == pytest.approx([1 / 3] * 4, abs=0.05)
    so_far = [1 - (2 / 3) ** n for n in (1, 2, 3, 4)]
    assert [a["success_so_far"] for a in found["attempts"]] == pytest.approx(so_far, abs=0.05)
    # The random engine ignores its memory, and the control has the same tasks and seeds.
    assert found["controls"]["no_memory"]["attempts"] == found["attempts"]
    assert found["suites"]["b"]["attempts"][0]["played"] == 7
    assert json.loads((tmp_path / "e/results.json").read_text()) == found
    assert mage("eval", "quickstart", *options, "seed=1", "--out", "e").status == 2


def test_score_keeps_unknown_keys_and_reads_files_as_windows_saves_them(mage, tmp_path):
    text = f"{line(note='naïve')}\r\n\r\n{line(reward=3, penalty=1)}\r\n"
    (tmp_path / "a b.jsonl").write_bytes(text.encode("utf-8-sig"))
    first, second = (
        json.loads(x)["turns"][0] for x in mage("score", "kuhn", "a b.jsonl").out.splitlines()
    )
    assert first == TURN | {"note": "naïve", "score": 1, "return": 1, "advantage": -1.5}
    assert second["advantage"] == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "Expecting"),
        ("[]", "expected an object"),
        ('{"turns": [], "group": 1}', "'opponent' is missing"),
        ('{"format": 2, "turns": []}', "reads format 1"),
        (line(kind="think"), "'kind' must be"),
        (line(reward=float("nan")), "'reward' must be a finite number"),
        (line(attempt=0.5), "'attempt' must be a whole number"),
    ],
)
def test_score_names_the_line_that_it_cannot_read(mage, tmp_path, text, message):
    (tmp_path / "bad.jsonl").write_text(f"{line()}\n{text}\n")
    result = mage("score", "kuhn", "bad.jsonl")
    assert (result.status, result.out) == (2, "")
    assert "bad.jsonl, line 2" in result.err
    assert message in result.err


def test_control_characters_do_not_reach_the_terminal(mage):
    assert "\x1b" not in mage("score", "kuhn", "\x1b[2J.jsonl").err
