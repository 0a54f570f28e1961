"""Whatever stops a run, it loses nothing."""

import contextlib
import gc
import multiprocessing
import random
import resource
import shutil
import signal
import time
import tracemalloc
from pathlib import Path

import psutil
import pytest
import torch

import mage_core
from mage_core import UserError
from mage_core.folders import checkpoints
from mage_core.folders.run import RunFolder

OLD_RUN = Path(__file__).parent / "data/format-1"
# Sends itself a signal: before its Nth change to a file, or in its Nth update or rollout.
SABOTEUR = """
import itertools, os, pathlib, signal, sys

orders = pathlib.Path(__file__).with_name("orders")
if orders.exists():
    from mage_core.policy.engine import LocalEngine
    from mage_plugin_grpo.adam import Adam

    # A shell starts its background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    where, count, number = orders.read_text().split()
    orders.unlink()
    calls = itertools.count(1)

    def strike(*_):
        if next(calls) == int(count):
            os.kill(os.getpid(), int(number))

    def changes(event, arguments):
        writes = event == "open" and set(str(arguments[1])) & set("wa+")
        if writes or event in ("os.rename", "os.link", "os.remove", "os.mkdir"):
            strike()

    if where == "file":
        sys.addaudithook(changes)
    else:
        owner, name = {"update": (Adam, "step"), "rollout": (LocalEngine, "release")}[where]
        method = getattr(owner, name)
        setattr(owner, name, lambda *given: strike() or method(*given))
"""


@pytest.fixture(scope="module")
def forks():
    """Processes that have torch imported already."""
    context = multiprocessing.get_context("forkserver")
    heavy = ["mage_core.training.train", "mage_core.policy.loading", "mage_plugin_grpo.learner"]
    context.set_forkserver_preload(
        [*heavy, "transformers.models.llama.modeling_llama", "scipy.special"]
    )
    return context


@pytest.fixture
def start(forks, short, plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    options = [*short, plugin(SABOTEUR), "sampler=hardest", "optimizer={minibatch: 30, kl: 0.1}"]

    def begin(name, *overrides, orders=None):
        if orders:
            (tmp_path / "orders").write_text(orders)
        keywords = {"out": tmp_path / name, "resume": True}
        arguments = ("kuhn", [*options, *overrides])
        process = forks.Process(target=mage_core.train, args=arguments, kwargs=keywords)
        process.start()
        return process

    return begin


def finished(process):
    process.join(100)
    return process.exitcode


@pytest.mark.slow
def test_after_a_kill_at_a_random_moment_it_ends_as_if_never_stopped(start, contents, tmp_path):
    finished(start("warm-up"))
    began = time.monotonic()
    assert finished(start("whole")) == 0
    seconds, rng, kills = time.monotonic() - began, random.Random(0), 0
    while kills < 20:
        process = start("broken")
        process.join(rng.uniform(0.15, 1) * seconds)
        process.kill()
        kills += finished(process) == -9
        assert finished(start("broken")) == 0
        assert contents(tmp_path / "broken") == contents(tmp_path / "whole")
        shutil.rmtree(tmp_path / "broken")


@pytest.mark.slow
def test_a_kill_between_two_changes_to_its_files_does_no_harm(start, contents, tmp_path):
    options = ("train={steps: 2, checkpoint_every: 1, keep_checkpoints: 1}", "eval.every=0")
    assert finished(start("whole", *options)) == 0
    for count in range(2, 1000, 5):
        if finished(start(str(count), *options, orders=f"file {count} 9")) == 0:
            break
        assert finished(start(str(count), *options)) == 0
        assert contents(tmp_path / str(count)) == contents(tmp_path / "whole")
    assert count > 80


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "count", "number", "saved"),
    [("update", 2, signal.SIGTERM, 1), ("rollout", 2, signal.SIGINT, 0), ("rollout", 6, 15, 2)],
)
def test_a_signal_saves_and_leaves_no_worker(
    start, contents, tmp_path, where, count, number, saved
):
    options = ("train.checkpoint_every=9", "eval.every=0")
    assert finished(start("whole", *options)) == 0
    process = start(
        "broken", *options, "rollout.workers=1", orders=f"{where} {count} {int(number)}"
    )
    children = set()
    while process.is_alive():
        with contextlib.suppress(psutil.NoSuchProcess):
            children |= {*psutil.Process(process.pid).children()}
        process.join(0.05)
    assert process.exitcode == (143 if number == signal.SIGTERM else 1)
    assert children
    assert not [
        child for child in psutil.wait_procs(children, 0.5)[1] if child.status() != "zombie"
    ]
    steps = [*checkpoints.listed(RunFolder(tmp_path / "broken"))]
    assert steps == [len(contents(tmp_path / "broken")[0])][: saved and 1]
    assert finished(start("broken", *options)) == 0
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("model/model.safetensors", flip_a_bit),
        ("optimizer.pt", Path.unlink),
        ("state.json", lambda path: path.write_text("")),
    ],
)
def test_a_damaged_checkpoint_gives_way_to_the_last_good_one(
    mage, short, contents, tmp_path, name, harm
):
    command = ("train", "kuhn", *short, "eval.every=0", "--out=run", "--resume")
    mage(*command)
    whole = contents(tmp_path / "run")
    harm(tmp_path / "run/checkpoints/step-000004" / name)
    assert ("Using step-000002" in mage("eval", "run").err) == (name != "optimizer.pt")
    result = mage(*command)
    assert "step-000004 is damaged" in result.err
    assert "Using step-000002, the last good checkpoint" in result.err
    assert contents(tmp_path / "run") == whole
    for checkpoint in (tmp_path / "run/checkpoints").glob("step-*"):
        harm(checkpoint / name)
    assert "no good checkpoint left" in mage(*command).err
    assert (tmp_path / "run/trajectories/step-000004.jsonl").exists()


@pytest.mark.parametrize("limit", [20_000, 90_000, 150_000], ids=["lines", "model", "optimizer"])
def test_a_full_disk_leaves_the_last_checkpoint_whole(mage, short, contents, tmp_path, limit):
    """A limit on the size of files fails the same writes that a full disk does."""
    command = ("train", "quickstart", *short, "eval.every=0", "--resume")
    mage(*command, "--out=whole")
    mage(*command, "--out=run", "train.steps=2")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        result = mage(*command, "--out=run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert result.status == 1
    assert "the disk is full" in result.err
    assert "The checkpoint of step 2 is whole" in result.err
    assert [path.name for path in tmp_path.glob("run/checkpoints/*")] == ["step-000002"]
    assert mage(*command, "--out=run").status == 0
    assert contents(tmp_path / "run")[0] == contents(tmp_path / "whole")[0]


def test_a_run_says_what_room_it_needs_and_does_not_start_without(
    mage, short, monkeypatch, tmp_path
):
    said = mage("train", "quickstart", *short, "eval.every=0", "--out=run").err
    estimate = float(said.partition("will take about ")[2].split()[0])
    files = [*tmp_path.glob("run/checkpoints/**/*.*"), *tmp_path.glob("run/trajectories/*")]
    assert estimate == pytest.approx(sum(file.stat().st_size for file in files) / 1e6, rel=0.25)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(9, 0, 1000))
    refused = mage("train", "quickstart", *short)
    assert (refused.status, "Make room" in refused.err, "step 1/" in refused.err) == (
        2,
        True,
        False,
    )


def test_the_best_checkpoint_is_kept_and_any_can_be_named(mage, short, lines, tmp_path):
    options = ("optimizer.learning_rate=0.05", "train={steps: 6, keep_checkpoints: 1}")
    mage("train", "kuhn", *short, *options, "eval={every: 1, tasks: 30}", "--out=run")
    evaluations = lines(tmp_path / "run/evaluations.jsonl")
    reward = {line["step"]: line["attempts"][-1]["reward"] for line in evaluations[1:]}
    best, last = checkpoints.listed(RunFolder(tmp_path / "run"))
    assert (reward[best], last) == (max(reward.values()), 6)
    assert reward[best] > reward[last]
    for name in (f"run@{best}", "run@best"):
        assert mage_core.evaluate(name).attempts[-1].reward == reward[best]
    again = mage_core.train("run@best", ["train.steps=1"])
    assert (again.path.name, again.before.attempts[-1].reward) == ("from-run@best", reward[best])
    with pytest.raises(UserError, match=f"no checkpoint '0'. Its steps: {best}, 6"):
        mage_core.Agent("run@0")
    assert mage("train", "run", "train.steps=7", "--resume").status == 0


def test_a_run_folder_of_format_1_opens_whole(mage, lines, tmp_path):
    run = shutil.copytree(OLD_RUN, tmp_path / "run")
    step = run / "trajectories/step-000002.jsonl"
    assert mage("score", "quickstart", step).out.count('"advantage"') == 10
    assert mage("report", run).status == 0
    assert "training step 2" in (run / "report.html").read_text()
    saved = lines(run / "evaluations.jsonl")[-1]["attempts"]
    assert [a.reward for a in mage_core.evaluate(run).attempts] == [a["reward"] for a in saved]
    assert mage("train", run, "train.steps=3", "--resume").status == 0
    assert lines(run / "metrics.jsonl")[:2] == lines(OLD_RUN / "metrics.jsonl")
    assert torch.load(run / "checkpoints/step-000003/optimizer.pt")["state"][1]["step"] == 3
    (run / "run.json").write_text('{"format": 2}')
    assert "has format 2, but this version reads 1" in mage("report", run).err


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


@pytest.mark.parametrize(
    "addition",
    [
        "plugins: [{code}]",
        "plugins.x: [{code}]",
        "extends: {config}",
        "environment: {{name: gymnasium, entry_point: 'evil:x', folder: {folder}}}",
        "eval: {{suites: {{a: {{plugins: [{code}]}}}}}}",
        "eval: {{suites: {{a: {{environment: {{name: gymnasium, entry_point: 'evil:x'}}}}}}}}",
        "model: {{path: model, trust_remote_code: true}}",
        "engine: {{name: vllm, arguments: {{worker_cls: evil.x}}}}",
        "population: [{{name: llm, engine: openai}}]",
        "seed: !!python/object/apply:os.mkdir [executed]",
    ],
)
def test_a_strangers_run_executes_nothing(mage, tmp_path, addition):
    run = shutil.copytree(OLD_RUN, tmp_path / "run")
    (tmp_path / "evil.py").write_text("open('executed', 'w')")
    (tmp_path / "evil.yaml").write_text("plugins: [evil.py]")
    added = addition.format(
        code=tmp_path / "evil.py", config=tmp_path / "evil.yaml", folder=tmp_path
    )
    saved = RunFolder(run).config()
    saved.pop(added.partition(":")[0], None)
    (run / "config.yaml").write_text(f"{mage_core.config.files.dump(saved)}{added}\n")
    statuses = [mage(*command).status for command in (("eval", run), ("train", run))]
    mage("report", run)
    assert not (tmp_path / "executed").exists()
    assert statuses == ([0, 0] if added.startswith("plugins:") else [2, 2])


def test_a_checkpoint_that_holds_code_is_refused(mage, tmp_path):
    run = shutil.copytree(OLD_RUN, tmp_path / "run")
    torch.save(Payload(), run / "checkpoints/step-000002/optimizer.pt")
    result = mage("train", run, "train.steps=3", "--resume")
    assert (result.status, (tmp_path / "executed").exists()) == (2, False)


@pytest.mark.slow
def test_memory_is_flat_over_500_steps(short, tmp_path):
    sizes = {}

    def measure(job, done, total):
        if job == "train" and done in (100, 500):
            gc.collect()
            sizes[done] = (tracemalloc.get_traced_memory()[0], psutil.Process().memory_info().rss)
            tracemalloc.start()

    options = [
        "train={steps: 500, groups: 2, group_size: 2, checkpoint_every: 50}",
        "eval.every=50",
    ]
    try:
        mage_core.train("quickstart", [*short, *options], out=tmp_path, progress=measure)
    finally:
        tracemalloc.stop()
    assert sizes[500][0] < 2e6
    assert sizes[500][1] - sizes[100][1] < 60e6
