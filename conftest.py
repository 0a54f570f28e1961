"""Fixtures for core's tests and the plugins': tiny models, and the command line."""

import io
import os
import string
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
hypothesis.settings.load_profile("seeded")

TAGS = ["<action>", "</action>", "<remark>", "</remark>", "<think>", "</think>"]
CHAT = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "<|start|>assistant\n"
)
SMALL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
}
SHAPES = {
    "llama": SMALL,
    "qwen3": SMALL | {"head_dim": 16},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 2048},
    "mistral": SMALL | {"sliding_window": 3},
    "gemma2": SMALL | {"head_dim": 8},
    "granite": SMALL | {"logits_scaling": 4.0},
    "lfm2": SMALL | {"layer_types": ["conv", "full_attention"]},
}


def make_tokenizer(words, chat):
    """A token for each character, for each tag and for each of the words."""
    import tokenizers
    import transformers

    vocabulary = ["<|end|>", "<|start|>", "<|unk|>", *string.printable[:97]]
    numbers = {token: number for number, token in enumerate(vocabulary)}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(numbers, [], unk_token="<|unk|>"))
    backend.decoder = tokenizers.decoders.Fuse()
    backend.add_special_tokens(vocabulary[:3])
    backend.add_tokens([*TAGS, *words])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|end|>", pad_token="<|end|>", chat_template=chat
    )


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """Saves a model with random weights, and returns its folder."""

    def make(shape="llama", words=("rock", "paper", "scissors"), chat=CHAT, **settings):
        import torch
        import transformers

        torch.set_num_threads(1)
        torch.manual_seed(0)
        tokenizer = make_tokenizer(words, chat)
        tokens = {"bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 0}
        settings = SHAPES[shape] | tokens | {"initializer_range": 0.15} | settings
        config = transformers.AutoConfig.for_model(shape, vocab_size=len(tokenizer), **settings)
        folder = tmp_path_factory.mktemp(shape)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_model(make_model):
    return make_model()


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture(scope="session")
def reference_data():
    if "MAGE_TEST_DATA" not in os.environ:
        pytest.skip("set MAGE_TEST_DATA to the folder of reference data")
    return Path(os.environ["MAGE_TEST_DATA"])


@pytest.fixture
def mage(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    from mage_core.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["mage", *map(str, arguments)])
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture
def rollout():
    """Plays a config's meta-episodes, by default with the random engine."""
    from mage_core import Sampling, load_config
    from mage_core.rollout.collect import Rollouts
    from mage_core.rollout.engines import EnginePool
    from mage_core.seeds import Seeds

    def play(source, *overrides, groups=1, size=1, engine=None):
        config = load_config(source, ["engine=random", *overrides])
        pool = (lambda: engine) if engine else EnginePool.frozen(config)
        rollouts = Rollouts(config, pool, "train", config.episodes.attempts, Sampling())
        seeds = Seeds((config.seed, 0))
        return rollouts.collect(rollouts.assign(seeds, groups, size, config.train.mix_opponents))

    return play


@pytest.fixture
def scripted():
    """Makes an engine that answers with a function of the request, and keeps the requests."""
    from mage_core import Response

    class Scripted:
        def __init__(self, answer):
            self.answer = answer
            self.requests = []

        async def generate(self, request):
            self.requests.append(request)
            answer = self.answer(request)
            return Response(answer) if isinstance(answer, str) else answer

        def count_tokens(self, text):
            return len(text.split())

    return Scripted


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps what the tests build out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def run_a_step(make_model, tmp_path):
    """Trains a recipe for one small step, with a tiny model of Qwen3's architecture."""
    import json

    import mage_core

    def run(recipe, *overrides):
        model = make_model("qwen3", max_position_embeddings=9000)
        small = [
            f"model.path={model}",
            "rollout.max_response_tokens=2",
            "train={steps: 1, groups: 1, group_size: 2}",
            "eval.tasks=1",
        ]
        trained = mage_core.train(recipe, [*small, *overrides], out=tmp_path / "run")
        metrics = json.loads((trained.path / "metrics.jsonl").read_text())
        assert metrics["gradient_norm"] > 0
        assert metrics["overflowed"] == 0
        assert trained.after.suites.keys() == mage_core.load_config(recipe).eval.suites.keys()

    return run


@pytest.fixture
def short(tiny_model):
    """Overrides for a run of a second."""
    return [
        f"model={{path: {tiny_model}, device: cpu, freeze_embeddings: false}}",
        "train={steps: 4, groups: 3, group_size: 4, checkpoint_every: 2}",
        "eval={tasks: 6, every: 3}",
        "optimizer.learning_rate=1e-3",
    ]


@pytest.fixture(scope="session")
def adapted(tiny_model, tmp_path_factory):
    """A run in which a tiny model has learned the quickstart game."""
    import mage_core

    overrides = {
        "model": {"path": str(tiny_model), "device": "cpu", "freeze_embeddings": False},
        "optimizer.learning_rate": 3e-3,
        "train": {"steps": 60, "groups": 6, "checkpoint_every": 60},
        "eval": {"every": 0, "tasks": 300},
    }
    return mage_core.train("quickstart", overrides, out=tmp_path_factory.mktemp("run") / "adapted")


@pytest.fixture
def lines():
    import json

    return lambda path: [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.fixture
def contents(lines):
    """Everything in a run folder that must repeat: all but timings."""

    def read(folder):
        patterns = ("trajectories/*", "model/*", "evaluations.jsonl", "evaluations/*/*")
        files = {p.relative_to(folder): p.read_bytes() for x in patterns for p in folder.glob(x)}
        untimed = {"seconds": 0, "rollout_seconds": 0}
        return [line | untimed for line in lines(folder / "metrics.jsonl")], files

    return read


@pytest.fixture
def launch(tmp_path):
    """Runs `mage` in two processes, through accelerate."""
    import socket
    import subprocess
    import sys

    def run(*arguments, fsdp=False):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        kind = ["--use_fsdp", "--fsdp_version=2"] if fsdp else ["--multi_gpu"]
        launcher = [*kind, "--num_processes=2", f"--main_process_port={port}", "-m", "mage_core"]
        command = [sys.executable, "-m", "accelerate.commands.launch", *launcher, *arguments]
        alone = {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=tmp_path, env=os.environ | alone, **pipes) as done:
            try:
                done.out, done.err = done.communicate(timeout=120)
            finally:
                done.terminate()  # Unlike a kill, this lets it stop its ranks.
        assert done.returncode == 0, done.err
        return done

    return run


@pytest.fixture
def plugin(tmp_path):
    """Saves a single-file plugin, and returns the override that loads it."""

    def save(source):
        path = tmp_path / f"plugin_{abs(hash(source))}.py"
        path.write_text(f"import attrs\nfrom mage_core import *\n{source}")
        return f"plugins=[{path}]"

    return save


@pytest.fixture
def every_method(make_model, tmp_path):
    """Trains a recipe for a step under each method that trains, and evaluates the others."""
    import mage_core
    from mage_core.config.methods import METHODS, TRAINED

    def run(recipe, *overrides):
        model = make_model(max_position_embeddings=9000)
        small = [
            *overrides,
            f"model.path={model}",
            "environment.max_turns=1",
            "rollout.max_response_tokens=2",
            "train={steps: 1, groups: 1, group_size: 2}",
            "eval={tasks: 2, attempts: 2, wave: 1, controls: [no_memory]}",
        ]
        for method in METHODS:
            options = [f"method={method}", *small]
            options += [f"reflector.embedder={model}"] * (method in ("a-mem", "memento"))
            if method in TRAINED:
                found = mage_core.train(recipe, options, out=tmp_path / method).after
            else:
                found = mage_core.evaluate(recipe, options)
            assert (found.gain["no_memory"].later.played, found.overflowed) == (2, 0)

    return run
