"""These need vLLM itself: run `nox -s vllm`."""

import functools
import gc
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import torch

import mage_core
from mage_core import Agent, Model, ModelOptions, Request, Sampling, UserError, testing
from mage_core.cohort import run_together
from mage_core.rollout.engines import Local
from mage_plugin_vllm import Vllm
from mage_plugin_vllm.server import Server

pytestmark = pytest.mark.vllm

ARGUMENTS = {"enforce_eager": True, "block_size": 32}
OPTIONS = {"cache_gb": 0.05, "context": 1024, "arguments": ARGUMENTS}
# The stand-in for vLLM's CPU kernels has none for top-k and top-p.
UNCUT = "eval={top_k: 0, top_p: 1}"


@pytest.fixture(scope="module", autouse=True)
def surroundings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
        patch.setenv("VLLM_NO_USAGE_STATS", "1")
        patch.setenv("VLLM_HOST_IP", "127.0.0.1")
        yield


@pytest.fixture(scope="module")
def tiny_model(make_model):
    return make_model("qwen3", head_dim=32)


@pytest.fixture(scope="module")
def engines(tiny_model):
    model = Model(ModelOptions(str(tiny_model), precision="fp32"))
    yield Vllm(**OPTIONS).start(model), Local().start(model), model.policy
    gc.collect()


def generate(engine, count=8, **request):
    requests = [Request(**{"prompt": "ab" * 50, "seed": n} | request) for n in range(count)]
    return run_together([functools.partial(engine.generate, each) for each in requests])


def assert_alike(engines, **request):
    for ours, theirs in zip(*(generate(each, **request) for each in engines[:2]), strict=True):
        assert (ours.response_ids, ours.masks) == (theirs.response_ids, theirs.masks)
        assert ours.logprobs == pytest.approx(theirs.logprobs, abs=1e-4)


def test_legal_actions_are_drawn_as_by_the_local_engine_at_any_temperature(engines):
    assert_alike(engines, choices=("cabinet 1", "cabinet 10", "go"), sampling=Sampling(4.0))


def test_free_text_stops_as_with_the_local_engine(engines):
    ours, theirs = (
        generate(each, 1, tag="action", sampling=Sampling(0))[0] for each in engines[:2]
    )
    assert (ours.text, ours.response_ids) == (theirs.text, theirs.response_ids)
    lines = generate(engines[0], 16, stop="e")
    assert not any("e" in line.text or "\n" in line.text for line in lines)
    assert not all(line.truncated for line in lines)
    assert generate(engines[0], 1, prompt="a" * 1024)[0].overflow


def test_each_seed_gives_its_own_answer_and_the_same_one_again(engines):
    first, second = (generate(engines[0], tag="action", max_response_tokens=8) for _ in range(2))
    assert len({response.response_ids for response in first}) == 8
    assert [r.response_ids for r in first] == [r.response_ids for r in second]
    with pytest.raises(UserError, match=r"0\.01 to 2"):
        generate(engines[0], sampling=Sampling(3.0))


@pytest.mark.parametrize("sleeps", [True, False])
def test_new_weights_arrive_and_no_old_prefix_stays(engines, monkeypatch, sleeps):
    server = engines[0]._server
    monkeypatch.setattr(server, "_sleeps", sleeps)
    before = generate(engines[0], choices=("x", "y"))
    engines[0].release()
    assert server._engine.is_sleeping() == sleeps
    with torch.no_grad():
        engines[2].model.model.layers[0].self_attn.v_proj.weight.mul_(-2)
    for engine in engines[:2]:
        engine.sync()
    assert_alike(engines, choices=("x", "y"))
    assert generate(engines[0], choices=("x", "y"))[0].logprobs != before[0].logprobs


@pytest.mark.parametrize(
    "options",
    [
        {"rollout": {"actions": "text", "max_response_tokens": 4, "temperature": 1.3}},
        {"model.lora": {"rank": 4}},
    ],
    ids=["text", "lora"],
)
def test_its_log_probabilities_follow_the_trainers(short, lines, tmp_path, options):
    engine = ("engine", {"name": "vllm"} | OPTIONS)
    fast = [
        "optimizer={learning_rate: 0.02, warmup: 0}",
        "model.precision=fp32",
        "train.groups=1",
        UNCUT,
    ]
    mage_core.train("quickstart", [*short, *fast, engine, *options.items()], out=tmp_path)
    metrics = lines(tmp_path / "metrics.jsonl")
    assert all(0 <= line["logprob_gap"] < 1e-4 < line["gradient_norm"] for line in metrics)
    assert any(line["logprob_gap"] for line in metrics)


def test_in_a_process_of_its_own_it_overlaps_the_update(short, lines, monkeypatch, tmp_path):
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "1")
    engine = {"name": "vllm", "devices": [torch.cuda.device_count() - 1]} | OPTIONS
    options = [*short, ("engine", engine), "train.overlap=true", "model.precision=fp32"]
    mage_core.train("quickstart", options, out=tmp_path)
    assert [x["logprob_gap"] > 1e-4 for x in lines(tmp_path / "metrics.jsonl")] == [0, 1, 1, 1]


def test_it_keeps_an_engines_promises():
    testing.check_engine(Vllm(**OPTIONS))


def test_an_evaluation_loads_the_model_only_into_vllm(tiny_model, monkeypatch):
    options = [f"model={{path: {tiny_model}, precision: fp32}}", "eval.tasks=9"]
    expected = mage_core.evaluate("quickstart", options)
    monkeypatch.setattr(Model, "policy", property(lambda _: pytest.fail("it was loaded twice")))
    assert (
        mage_core.evaluate("quickstart", [*options, ("engine", {"name": "vllm"} | OPTIONS)])
        == expected
    )


def test_the_gpu_arguments_are_vllms_own(tiny_model, monkeypatch):
    import vllm

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (40, 80))
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    server = Server.__new__(Server)
    server._sleeps, server._model = True, Model(ModelOptions(), team=mage_core.Team(5, 8, 1))
    shared = vllm.EngineArgs(str(tiny_model), **server._placement(Vllm()))
    assert (shared.device_ids, shared.gpu_memory_utilization) == ([3], 0.45)
    apart = vllm.EngineArgs(str(tiny_model), **server._placement(Vllm((4, 5, 6, 7), gpus=2)))
    assert (apart.device_ids, apart.tensor_parallel_size) == ([6, 7], 2)


@pytest.fixture
def served(make_model, tmp_path):
    """A model that has learned quickstart, behind `vllm serve`."""
    model = make_model(head_dim=32)
    options = [f"model={{path: {model}, freeze_embeddings: false}}", "optimizer.learning_rate=3e-3"]
    sizes = ["train={steps: 60, groups: 6}", "eval={every: 0, tasks: 12}", UNCUT]
    run = mage_core.train("quickstart", [*options, *sizes], out=tmp_path / "run")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--host=127.0.0.1 --port={port} --enforce-eager --block-size=32 --dtype=float32"
    flags += " --kv-cache-memory-bytes=50000000 --max-model-len=1024"
    command = [Path(sys.executable).with_name("vllm"), "serve", run.path / "model", *flags.split()]
    environment = os.environ | {"VLLM_API_KEY": "a-key-for-this-test"}
    with subprocess.Popen(command, env=environment) as server:
        try:
            while server.poll() is None:
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield run, f"engine={{name: openai, base_url: 'http://127.0.0.1:{port}/v1'}}"
        finally:
            server.terminate()


def test_the_openai_engine_plays_a_served_run(served, monkeypatch):
    run, engine = served
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-this-test")
    found = mage_core.evaluate(run.path, [engine])
    assert (found.invalid, found.tokens["prompt"] > 1000) == (0, True)
    assert found.attempts[2].success == run.after.attempts[2].success == 1
    free = ["rollout={actions: text, max_response_tokens: 3}", "eval={tasks: 2, attempts: 1}"]
    assert mage_core.evaluate(run.path, [engine, *free]).tokens["response"] > 0
    too_long = mage_core.evaluate(run.path, [engine, *free, ("prompts.play", "a" * 1100)])
    assert too_long.overflowed == 2
    assert Agent(run.path, [engine]).act("Your throw", ["rock", "paper"]) in ("rock", "paper")
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with pytest.raises(UserError, match="Check \\$OPENAI_API_KEY"):
        mage_core.evaluate(run.path, [engine])
