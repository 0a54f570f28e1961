import json
import random
import shutil
import threading

import peft
import pytest
import torch
import transformers

import mage_core
from mage_core import MetaEpisode, Model, ModelOptions, Response, Sampling, TrainingError, Turn
from mage_core.model import Lora
from mage_core.policy import Policy, in_tree_order, packs, score, shares
from mage_core.policy.engine import LocalEngine
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.rollout.population import Hardest
from mage_core.seeds import Seeds
from mage_core.trajectory import Outcome
from mage_plugin_grpo.learner import GrpoLearner

LORA = "model.lora={rank: 4}"
OVERLAP = ["engine.device=cpu", "train.overlap=true"]
SELF_PLAY = ["population=[{name: past-self, every: 1, keep: 2}, cfr]", "sampler=hardest"]
ROW = torch.tensor([[5, 6, 7, 8]])


def logits(model):
    return model(ROW).logits.detach()


def load(path):
    return transformers.AutoModelForCausalLM.from_pretrained(path)


@pytest.mark.parametrize("shape", ["qwen3", "gpt2"])
def test_lora_saves_a_plain_model_and_its_adapter(make_model, short, lines, tmp_path, shape):
    start = make_model(shape)
    options = [*short, f"model.path={start}", LORA, "optimizer.kl=0.1"]
    run = mage_core.train("quickstart", options, out=tmp_path)
    merged = load(tmp_path / "model")
    adapted = peft.PeftModel.from_pretrained(
        load(start), tmp_path / "checkpoints/step-000004/adapter"
    )
    torch.testing.assert_close(logits(merged), logits(adapted), atol=1e-4, rtol=1e-4)
    assert (logits(merged) - logits(load(start))).abs().max() > 0.01
    divergences = [line["kl"] for line in lines(tmp_path / "metrics.jsonl")]
    assert divergences[0] == 0 < divergences[-1]
    assert mage_core.evaluate(tmp_path).attempts == run.after.attempts


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_reference_under_lora_is_the_starting_model(tiny_model, device, precision):
    plain, policy = (
        Model(ModelOptions(str(tiny_model), device, precision, lora=lora)).policy
        for lora in (None, Lora())
    )
    assert {weight.dtype for weight in policy.trainable()} == {torch.float32}
    (pack,) = packs([Turn(attempt=0, kind="play", response=Response("", (3, 4), (5, 6)))], 0)
    with torch.no_grad():
        for weight in policy.trainable():
            weight.add_(0.1)
        with policy.without_adapters():
            assert torch.equal(score(policy, pack, 1).logprobs, score(plain, pack, 1).logprobs)
        assert not torch.equal(score(policy, pack, 1).logprobs, score(plain, pack, 1).logprobs)
        assert torch.equal(
            score(plain.snapshot(), pack, 1).logprobs, score(plain, pack, 1).logprobs
        )


@pytest.mark.parametrize(("targets", "message"), [("nothing", "not found"), ("lm_head", "linear")])
def test_lora_targets_are_checked(mage, short, targets, message):
    result = mage("train", "kuhn", *short, f"model.lora.targets=[{targets}]")
    assert (result.status, message in result.err) == (2, True)


@pytest.mark.parametrize("options", [[LORA], OVERLAP, SELF_PLAY], ids=["lora", "overlap", "self"])
def test_it_resumes_bit_for_bit(short, contents, tmp_path, options):
    options = [*short, *options, "train.keep_checkpoints=4"]
    mage_core.train("kuhn", options, out=tmp_path)
    whole = contents(tmp_path)
    for later in tmp_path.glob("checkpoints/step-00000[34]"):
        shutil.rmtree(later)
    mage_core.train("kuhn", options, out=tmp_path, resume=True)
    assert contents(tmp_path) == whole


def test_overlapped_rollouts_run_during_the_update_and_are_one_step_stale(
    short, lines, monkeypatch, tmp_path
):
    update, generate, sampled, overlapped = (
        GrpoLearner.update,
        LocalEngine.generate,
        threading.Event(),
        [],
    )

    def waiting(learner, lesson):
        sampled.clear()
        overlapped.append(sampled.wait(0.5 if lesson.step == 4 else 20))
        return update(learner, lesson)

    monkeypatch.setattr(GrpoLearner, "update", waiting)
    monkeypatch.setattr(LocalEngine, "generate", lambda *both: sampled.set() or generate(*both))
    options = [*short, *OVERLAP, "train={checkpoint_every: 1, keep_checkpoints: 4}"]
    mage_core.train("kuhn", options, out=tmp_path)
    assert overlapped == [True, True, True, False]
    assert [x["logprob_gap"] > 1e-4 for x in lines(tmp_path / "metrics.jsonl")] == [0, 1, 1, 1]

    turn = lines(tmp_path / "trajectories/step-000004.jsonl")[0]["turns"][0]
    response = mage_core.jsonl.response_from(turn)
    (pack,) = packs([Turn(attempt=0, kind="play", response=response)], 0)
    policy = Model(ModelOptions(str(tmp_path / "checkpoints/step-000002/model"), "cpu")).policy
    expected = [response.logprobs[place] for place in response.unforced]
    assert score(policy, pack, 2.0).logprobs.tolist() == pytest.approx(expected, abs=1e-5)


def test_overlap_needs_an_engine_with_its_own_devices(mage):
    assert "devices of its own" in mage("train", "kuhn", "train.overlap=true").err


def test_past_selves_join_and_retire_under_labels_of_their_own(short, lines, tmp_path):
    options = [*short, SELF_PLAY[0], "train={groups: 4, keep_checkpoints: 1}", "eval.every=0"]
    run = mage_core.train("kuhn", options, out=tmp_path)
    met = [set(line["reward_by_opponent"]) - {"cfr"} for line in lines(tmp_path / "metrics.jsonl")]
    assert met == [{f"past-self@{n}" for n in steps} for steps in ([0], [0, 1], [1, 2], [2, 3])]
    kept = {int(path.name[5:]) for path in (tmp_path / "opponents").iterdir()}
    assert kept == {3, 4} | ({1, 2} if (tmp_path / "checkpoints/step-000002").exists() else set())
    assert torch.equal(
        logits(load(tmp_path / "opponents/step-000004")), logits(load(run.path / "model"))
    )
    assert mage_core.evaluate(tmp_path) == run.after


def test_a_frozen_opponent_adapts_as_the_agent_did(adapted, scripted):
    config = mage_core.load_config(
        "quickstart",
        [f"population=[{{name: frozen, path: {adapted.path / 'model'}, temperature: 0.1}}]"],
    )
    pool, stubborn = EnginePool.frozen(config), scripted(lambda request: request.choices[0])
    rollouts = Rollouts(
        config, lambda *other: pool(*other) if other else stubborn, "test", 3, Sampling()
    )
    episodes = rollouts.collect(rollouts.assign(Seeds((0,)), 20))
    assert {episode.outcomes[2].observation for episode in episodes} == {"The opponent threw paper"}


def test_hardest_favours_the_opponent_that_pays_least():
    sampler, weights = Hardest(), {"easy": 1, "hard": 1, "new": 1}
    sampler.absorb(
        [
            MetaEpisode(
                group="", opponent=label, turns=(), outcomes=(Outcome("", reward, False, ""),)
            )
            for label, reward in {"easy": 5, "hard": -1}.items()
        ]
    )
    again = Hardest()
    again.load_state_dict(json.loads(json.dumps(sampler.state_dict())))
    drawn = again.draw(weights, 210, random.Random(0))
    assert [drawn.count(label) for label in weights] == [10, 100, 100]


def test_ranks_get_about_equally_many_tokens():
    rng = random.Random(0)
    prompts = [(n % 7, *rng.choices(range(9), k=rng.choice([5, 200]))) for n in range(200)]
    turns = in_tree_order(
        Turn(attempt=0, kind="play", response=Response("", p, (1,))) for p in prompts
    )
    sizes = [sum(len(pack.tree.tokens) for pack in packs(each, 900)) for each in shares(turns, 4)]
    assert max(sizes) < 1.06 * min(sizes)
    assert [turn for each in shares(turns, 4) for turn in each] == turns


@pytest.mark.parametrize(
    ("grad", "setting"), [(False, "engine.cache_gb"), (True, "optimizer.pack_tokens")]
)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_running_out_of_memory_names_the_setting(
    short, monkeypatch, tmp_path, grad, setting, device
):
    hidden = Policy.hidden

    def greedy(policy, *arguments):
        if torch.is_grad_enabled() if grad else torch.is_inference_mode_enabled():
            if device == "cuda":
                raise torch.OutOfMemoryError("CUDA out of memory.")
            torch.empty(2**60, dtype=torch.uint8)
        return hidden(policy, *arguments)

    monkeypatch.setattr(Policy, "hidden", greedy)
    with pytest.raises(TrainingError, match=f"out of memory.*Lower {setting}"):
        mage_core.train("kuhn", short, out=tmp_path)
