"""Replays a run's ALFWorld rollouts on the plugin and on plain TextWorld, or watches memory.

python3 run.py --group alfworld python tests/benchmarks/alfworld.py DATA RUN   # speed
python3 run.py --group alfworld python tests/benchmarks/alfworld.py DATA       # memory
"""

import asyncio
import json
import os
import random
import sys
from collections import defaultdict
from pathlib import Path

from mage_plugin_alfworld.environment import AlfWorld
from mage_plugin_alfworld.names import readable
from mage_plugin_alfworld.workers import shared_workers

data, *runs = map(Path, sys.argv[1:])
environment = AlfWorld(data, workers=1)
(worker,) = shared_workers(1).all
attempts = defaultdict(list)
for path in sorted(path for run in runs for path in run.glob("trajectories/*.jsonl")):
    for episode in map(json.loads, path.read_text().splitlines()):
        for n, outcome in enumerate(episode["outcomes"]):
            plays = [t for t in episode["turns"] if (t["attempt"], t["kind"]) == (n, "play")]
            attempts[outcome["task"]].append([turn["answer"] for turn in plays])
steps = sum(len(actions) for group in attempts.values() for actions in group)


def timed(name, replay):
    """Counts the worker's time too, with its start."""
    started = sum(os.times()[:4])
    texts = replay()
    worker.stop()
    seconds = sum(os.times()[:4]) - started
    print(f"{name}: {steps} steps of {len(attempts)} games, {steps / seconds:.1f} a CPU second")
    return texts


async def on_the_plugin():
    texts = []
    for task, group in attempts.items():
        for actions in group:
            visit = await environment.start(task, None)
            texts += [await visit.step(action) or visit.observe().text for action in actions]
    return texts


def on_textworld():
    texts = []
    for task, group in attempts.items():
        plain.load(str(data / "json_2.1.1" / task / "game.tw-pddl"))
        for identifier, name in readable(plain._entity_infos).items():
            plain._entity_infos[identifier].name = name
        for actions in group:
            plain.reset()
            texts += [plain.step(action)[0].feedback for action in actions]
    return texts


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


async def resets():
    """Random play, on a new game every 5 resets, so that every cache fills and then evicts."""
    rng, tasks = random.Random(0), environment.tasks("valid_train")
    for reset in range(1500):
        visit = await environment.start(tasks[reset // 5 % len(tasks)], rng)
        for _ in range(10):
            await visit.step(rng.choice(visit.observe().actions))
        if (reset + 1) % 250 == 0:
            own, its = megabytes(os.getpid()), megabytes(worker.process.pid)
            print(f"{reset + 1} resets: {own} MB here, {its} MB in the worker")


if runs:
    from textworld import EnvInfos
    from textworld.envs.pddl import PddlEnv

    found = timed("plugin", lambda: asyncio.run(on_the_plugin()))
    plain = PddlEnv(EnvInfos(won=True, admissible_commands=True))
    assert timed("TextWorld", on_textworld) == found
else:
    asyncio.run(resets())
