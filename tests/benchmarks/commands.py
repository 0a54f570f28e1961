"""Times all that isn't the model: turns, quick commands, and each job at ten times its size.

python tests/benchmarks/commands.py
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mage_core
from mage_core import jsonl
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.seeds import Seeds
from mage_core.training.metrics import measure

SEED = "seed=77"
TINY = ["model.path=tiny", SEED, "eval={tasks: 2, every: 0}", "train.steps=2"]


def turns(recipe, *overrides):
    """A recipe's own step, with the random engine in place of the model."""
    config = mage_core.load_config(recipe, ["engine=random", SEED, *overrides])
    rollouts = Rollouts(config, EnginePool.frozen(config), "train", 3, mage_core.Sampling())
    train, steps = config.train, []
    for step in range(8):
        started = time.perf_counter()
        episodes = rollouts.collect(
            rollouts.assign(Seeds((77, step)), train.groups, train.group_size)
        )
        played = time.perf_counter()
        credited = config.normalizer.normalize([config.shaper.shape(e) for e in episodes])
        measure(credited, config.normalizer, 3)
        "".join(map(jsonl.to_line, credited))
        count = sum(len(episode.turns) for episode in episodes)
        steps.append(
            (count / (played - started), count / (whole := time.perf_counter() - started), whole)
        )
    playing, overall, seconds = map(statistics.median, zip(*steps[1:], strict=True))
    print(
        f"{recipe} {' '.join(overrides)}: {playing:,.0f} turns a second, and {overall:,.0f} with "
        f"credit, metrics and JSON; {1000 * seconds:.0f} ms a step"
    )


def timed(*arguments):
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("mage"), *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def scaled(name, usual, arguments):
    """A command's peak memory never reads below this process's own, from which it is forked."""
    found = [timed(*arguments(size)) for size in (usual, 10 * usual)]
    print(
        f"{name}, {usual} and {10 * usual}: "
        + ", ".join(f"{s:.1f} s {mb:.0f} MB" for s, mb in found)
    )


def stretched(run, steps):
    """A copy of a run whose first step is repeated."""
    copy = shutil.copytree(run, f"steps-{steps}")
    line = json.loads(Path(run, "metrics.jsonl").read_text().partition("\n")[0])
    lines = (json.dumps(line | {"step": step}) + "\n" for step in range(1, steps + 1))
    Path(copy, "metrics.jsonl").write_text("".join(lines))
    for step in range(3, steps + 1):
        os.link(
            f"{run}/trajectories/step-000001.jsonl", f"{copy}/trajectories/step-{step:06}.jsonl"
        )
    return copy


def repeated(run, times):
    Path("lines.jsonl").write_text(Path(run, "trajectories/step-000001.jsonl").read_text() * times)
    return "lines.jsonl"


def main():
    for recipe in ("quickstart", "kuhn", "tictactoe", "sokoban", "webshop", "negotiation"):
        turns(recipe)
    turns("tictactoe", "population=[random, pattern]")
    for command in ("--help", "plugins", "config kuhn"):
        seconds = statistics.median(timed(*command.split())[0] for _ in range(7))
        print(f"mage {command}: {seconds:.2f} s")

    evaluate = ("eval", "kuhn", "engine=random", SEED)
    scaled("eval, tasks", 256, lambda n: (*evaluate, f"eval.tasks={n}"))
    scaled("eval, attempts", 3, lambda n: (*evaluate, f"eval={{tasks: 256, attempts: {n}}}"))
    scaled("train, groups", 16, lambda n: ("train", "kuhn", *TINY, f"train.groups={n}"))
    long = "prompts.play='{{ rules * %d }}{{ memory }}{{ observation }} > '"
    scaled(
        "train, copies of the rules",
        2,
        lambda n: ("train", "kuhn", *TINY, "train.groups=4", long % n),
    )
    scaled("score, steps", 4, lambda n: ("score", "kuhn", repeated("runs/kuhn", n)))
    scaled("report, steps", 150, lambda n: ("report", stretched("runs/kuhn", n)))
    scaled(
        "ablate, runs",
        1,
        lambda n: ("ablate", "quickstart", "engine=random", "--seeds", n, "--out", n),
    )

    agent, started = mage_core.Agent("kuhn", ["engine=random"]), time.perf_counter()
    for _ in range(1000):
        agent.act("You hold a King", ["check", "bet"])
        agent.reset()
    print(f"Agent.act, without a model: {time.perf_counter() - started:.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
