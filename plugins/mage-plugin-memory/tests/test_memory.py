import json

import pytest

import mage_core
from mage_core import Agent
from mage_plugin_memory.search import EMBEDDER, nearest

TEXT = "rollout.actions=text"


@pytest.fixture
def embedder(tiny_model):
    return f"reflector.embedder={tiny_model}"


def attempt(agent, task, **outcome):
    agent.reset()
    agent.act(task)
    recalled = [entry.text for entry in agent.memory]
    agent.observe("Over.", **outcome)
    agent.reflect()
    return recalled


@pytest.mark.pretrained
def test_the_real_embedder_goes_by_meaning():
    texts = ["buy a red sofa", "put a chilled apple on the table", "wash the mug"]
    queries = ["order a crimson couch", "cool some fruit", "clean a cup"]
    assert [nearest(EMBEDDER, query, texts, 1) for query in queries] == [[0], [1], [2]]


def test_memento_recalls_the_cases_of_the_nearest_task(scripted, embedder, tmp_path):
    options = ["method=memento", embedder, "reflector.cases=1", TEXT]
    agent = Agent("kuhn", options, engine=scripted(lambda request: "<action>go</action>"))
    assert attempt(agent, "aaaa", reward=3, success=True) == []
    attempt(agent, "zzzz")
    agent.save_memory(tmp_path / "cases.json")
    agent = Agent("kuhn", options, engine=agent.engine)
    agent.load_memory(tmp_path / "cases.json")
    assert attempt(agent, "aaaa")[0].startswith("This succeeded, for a reward of 3:\naaaa")
    assert attempt(agent, "zzzz")[0].startswith("This failed, for a reward of 0:\nzzzz")
    assert "From an earlier task:\nThis failed" in agent.engine.requests[-1].prompt


def test_a_mem_links_its_notes_and_revises_the_older(scripted, embedder):
    answers = {
        "action": "",
        "context": "<keywords>k</keywords><tags>t</tags><context>first thought</context>",
        "links": "<revise-1>second thought</revise-1><links>1, 7</links>",
    }
    engine = scripted(lambda request: answers[request.tag])
    agent = Agent("kuhn", ["method=a-mem", embedder, "reflector.notes=1", TEXT], engine=engine)
    attempt(agent, "a" * 300)
    assert attempt(agent, "z" * 300)[0].endswith("first thought")
    linked, found = attempt(agent, "z" * 300)
    assert (linked[0], linked.endswith("second thought"), found[0]) == ("a", True, "z")


@pytest.mark.parametrize("method", ["a-mem", "memento"])
def test_memory_crosses_waves_but_not_into_controls_or_suites(mage, embedder, tmp_path, method):
    options = (f"method={method}", embedder, "engine=random", "eval={tasks: 6, wave: 2}")
    mage("eval", "paper/kuhn", *options, "--out", "e")

    def first_memories(arm):
        lines = (tmp_path / f"e/trajectories/{arm}.jsonl").read_text().splitlines()
        return [bool(json.loads(line)["outcomes"][0]["memory"]) for line in lines]

    assert first_memories("eval") == first_memories("eval.cfr") == [False] * 2 + [True] * 4
    assert not any(first_memories("eval.no_memory"))


def test_a_run_keeps_its_cases_and_none_from_its_evaluations(short, embedder, tmp_path):
    run = mage_core.train("webshop", [*short, "reflector=memento", embedder, *SMALL], out=tmp_path)
    state = json.loads((tmp_path / "checkpoints/step-000001/state.json").read_text())
    assert len({case["task"] for case in state["parts"]["reflector"]["cases"]}) == 1
    assert mage_core.evaluate(tmp_path) == run.after


SMALL = ["train={steps: 1, groups: 1, group_size: 2}", "eval.tasks=2", "environment.max_turns=1"]


@pytest.mark.parametrize(
    "recipe", ["quickstart", "kuhn", "tictactoe", "sokoban", "webshop", "negotiation"]
)
def test_every_method_works_on_every_environment(every_method, recipe):
    every_method(recipe)
