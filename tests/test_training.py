import json

import pytest
import torch
import transformers

import mage_core
from mage_core import UserError
from mage_core.folders.run import RunFolder

TRACKER = """
import attrs
from mage_core import hookimpl

@attrs.frozen
class Rotating:
    seen: list = attrs.field(init=False, factory=list)

    def draw(self, weights, count, rng):
        return [list(weights)[len(self.seen) % len(weights)]] * count

    def absorb(self, episodes):
        self.seen.append(episodes[0].opponent)

    def state_dict(self):
        return {"seen": self.seen}

    def load_state_dict(self, state):
        self.seen[:] = state["seen"]

@hookimpl
def mage_populations():
    return {"rotating": Rotating}

@hookimpl
def mage_step_end(run, metrics):
    crash = run.parent / f"crash-{metrics['step']}"
    if crash.exists():
        crash.unlink()
        raise KeyboardInterrupt
"""


@pytest.fixture
def tracker(tmp_path):
    (tmp_path / "tracker.py").write_text(TRACKER)
    return [f"plugins=[{tmp_path / 'tracker.py'}]", "sampler=rotating"]


def test_a_tiny_model_learns_to_adapt_and_only_through_memory(adapted, device, tmp_path):
    run = adapted
    if device == "cuda":
        run = mage_core.train(run.path / "config.yaml", ["model.device=cuda"], out=tmp_path)
    assert run.before.attempts[2].success < 0.6
    assert run.after.attempts[2].success >= 0.9
    for attempt in (run.after.attempts[0], run.after.controls["no_memory"].attempts[2]):
        assert attempt.success == pytest.approx(1 / 3, abs=0.1)
    assert mage_core.evaluate(run.path) == run.after


def test_text_actions_train_with_reflections_and_penalties(make_model, tmp_path, lines):
    words = [f"<action>{throw}</action>" for throw in ("rock", "paper", "scissors", "dance")]
    overrides = {
        "model": {
            "path": make_model(words=[*words, "<remark>hm</remark>"]),
            "freeze_embeddings": False,
        },
        "rollout": {"actions": "text", "max_response_tokens": 6, "length_penalty": 0.5},
        "rollout.temperature": 1,
        "prompts": {"play": "{{ memory | length }}{{ observation[0] }}!", "reflect": "Why?"},
        "optimizer": {"learning_rate": 1e-2, "entropy_bonus": 0.001},
        "train": {"steps": 50, "groups": 4},
        "eval": {"every": 0, "tasks": 30},
    }
    run = mage_core.train("quickstart", overrides, out=tmp_path)
    turns = [t for e in lines(tmp_path / "trajectories/step-000001.jsonl") for t in e["turns"]]
    assert {t["penalty"] for t in turns if t["truncated"]} == {0.5, 1.0}
    assert any(t["advantage"] and t["response_ids"] for t in turns if t["kind"] == "reflect")
    metrics = lines(tmp_path / "metrics.jsonl")
    assert metrics[0]["invalid_actions"] > 0.6
    assert metrics[-1]["invalid_actions"] < 0.1
    assert max(line["logprob_gap"] for line in metrics) < 0.05
    assert run.after.invalid < run.before.invalid / 2


def test_a_run_folder_holds_what_the_contract_names(mage, short, tmp_path, lines, contents):
    result = mage("train", "kuhn", *short, "train.keep_checkpoints=1")
    assert "after, no_memory" in result.out
    assert "step 4/4" in result.err
    run = tmp_path / "runs/kuhn"
    metrics = lines(run / "metrics.jsonl")
    assert [line["step"] for line in metrics] == [1, 2, 3, 4]
    assert all(0 < x["tokens_computed"] < x["tokens"] and x["logprob_gap"] < 1e-4 for x in metrics)
    assert [line["step"] for line in lines(run / "evaluations.jsonl")] == [0, 3, 4]
    assert [path.name for path in (run / "checkpoints").iterdir()] == ["step-000004"]
    model = transformers.AutoModelForCausalLM.from_pretrained(run / "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(run / "model")
    assert model(**tokenizer("hello", return_tensors="pt")).logits.dtype == torch.float32
    step = run / "trajectories/step-000004.jsonl"
    assert [*map(json.loads, mage("score", "kuhn", step).out.splitlines())] == lines(step)
    assert mage("train", run / "config.yaml", "--out", "again").status == 0
    assert contents(tmp_path / "again") == contents(run)


@pytest.mark.parametrize("crash", [1, 2, 3, 4])
def test_a_resumed_run_equals_one_that_never_stopped(
    mage, short, tracker, tmp_path, crash, contents
):
    arguments = ("train", "kuhn", *short, *tracker, "optimizer={kl: 0.1, minibatch: 30}")
    mage(*arguments, "--out", "whole")
    (tmp_path / f"crash-{crash}").touch()
    assert mage(*arguments, "--out", "broken").status == 130
    with (tmp_path / "broken/metrics.jsonl").open("a") as file:
        file.write('{"step": 9, "hal')
    assert mage(*arguments, "--out", "broken", "--resume").status == 0
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_a_run_can_be_resumed_with_more_steps_but_no_other_change(mage, short, tmp_path, lines):
    mage("train", "quickstart", *short)
    assert (
        "seed was 0 and is now 1" in mage("train", "quickstart", *short, "seed=1", "--resume").err
    )
    assert "beyond" in mage("train", "quickstart", *short, "train.steps=3", "--resume").err
    assert mage("train", "quickstart", *short, "train.steps=5", "--resume").status == 0
    assert mage("train", "runs/quickstart/config.yaml", "train.steps=6", "--resume").status == 0
    assert len(lines(tmp_path / "runs/quickstart/metrics.jsonl")) == 6


def test_an_existing_folder_is_never_overwritten(mage, short, tmp_path, contents):
    mage("train", "quickstart", *short)
    before = contents(tmp_path / "runs/quickstart")
    refused = mage("train", "quickstart", *short, "seed=1", "--out", "runs/quickstart")
    assert (refused.status, "already exists" in refused.err) == (2, True)
    assert "runs/quickstart-2" in mage("train", "quickstart", *short, "seed=1").out
    assert mage("train", "quickstart", *short, "--out", "runs", "--resume").status == 2
    assert contents(tmp_path / "runs/quickstart") == before


def test_two_runs_cannot_write_to_one_folder(short, tmp_path):
    mage_core.train("quickstart", short, out=tmp_path)
    with RunFolder(tmp_path).locked(), pytest.raises(UserError, match="another process"):
        mage_core.train("quickstart", short, out=tmp_path, resume=True)


def test_evaluating_a_run_executes_its_plugin_files_only_when_told(mage, short, tracker):
    mage("train", "quickstart", *short, *tracker)
    assert "If you trust this run" in mage("eval", "runs/quickstart").err
    assert mage("eval", "runs/quickstart", tracker[0]).status == 0


def test_frozen_parts_stay_and_bf16_arithmetic_moves_the_rest(short, tiny_model, tmp_path):
    options = "model={precision: bf16, freeze_embeddings: true, train_layers: 1}"
    mage_core.train("quickstart", [*short, options, "optimizer.learning_rate=1e-6"], out=tmp_path)
    old, new = (
        transformers.AutoModelForCausalLM.from_pretrained(path).state_dict()
        for path in (tiny_model, tmp_path / "model")
    )
    moved = {name for name in old if not torch.equal(old[name], new[name])}
    assert moved == {name for name in old if "layers.1" in name or name == "model.norm.weight"}


@pytest.mark.parametrize(
    ("overrides", "warning"),
    [
        (["train.group_size=1", "episodes.attempts=1"], "raise train.group_size"),
        (["rollout.temperature=1e-4"], "Entropy has collapsed"),
        (["rollout={actions: text, max_response_tokens: 2}"], "invalid. Answers are cut off"),
        (["rollout.max_prompt_tokens=5"], "Prompts outgrew the context"),
        (["rollout.memory_tokens=30"], "oldest entries were dropped"),
    ],
)
def test_a_run_that_cannot_be_learning_says_why_once(mage, short, overrides, warning):
    result = mage("train", "quickstart", *short, *overrides)
    assert (result.status, result.err.count(warning)) == (0, 1)


def test_a_healthy_run_warns_of_nothing(mage, short):
    result = mage("train", "quickstart", *short)
    assert (result.status, "warning" in result.err) == (0, False)
