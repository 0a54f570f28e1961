"""Times a whole training step on a CPU, beside the peers on the very same turns.

python tests/benchmarks/step.py [WORKLOAD ...] [--alone] [--no-rows] [--seed N]
"""

import argparse
import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mage_core

ONE_GROUP = ["train={groups: 1, group_size: 8}", "episodes={attempts: 2, stop_on_success: false}"]
TEXT = [*ONE_GROUP, "rollout={actions: text, temperature: 1}"]
# Recipe, overrides and target. The peers take minutes even for these small steps.
WORKLOADS = {
    "quickstart": ("quickstart", [], 40),
    "kuhn": ("kuhn", [*TEXT, "environment.max_turns=4"], 4),
    "tictactoe": ("tictactoe", [*TEXT, "environment={max_turns: 4, show: board}"], 4),
    "sokoban": ("sokoban", [*ONE_GROUP, "environment.max_turns=5"], 3),
    "alfworld": ("alfworld", [*ONE_GROUP, "environment.max_turns=3"], 3),
    "webshop": ("webshop", [*ONE_GROUP, "environment.max_turns=3"], 3),
    "unshared": (Path(__file__).with_name("unshared.yaml"), [], 1),
}


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def ours(source, overrides):
    from mage_core.rollout.engines import EnginePool
    from mage_core.training.trainer import Trainer

    config = mage_core.load_config(source, overrides)
    engines = EnginePool(config.engine, mage_core.Model(config.model))
    trainer = Trainer(config, engines, Path())
    mage_core.evaluation.intervals.share([])  # Imports SciPy, as a run's first evaluation does.
    if source == "quickstart":  # Its step is so short that a process's first allocations count.
        trainer.learn(trainer.play(), 0)
    started = time.perf_counter()
    episodes, metrics = trainer.learn(trainer.play(), started)
    responses = [[t.response for t in e.turns if t.response.response_ids] for e in episodes]
    return responses, metrics | {"seconds": time.perf_counter() - started, "peak": peak_gb()}


def theirs(source, overrides, episodes, as_rows):
    import peers

    config = mage_core.load_config(source, overrides)
    model = peers.load(config)
    rollout = peers.lock_step_rollout(model, episodes)
    trl, peak = rollout + peers.trl_update(model, config, episodes), peak_gb()
    return trl, peak, as_rows and rollout + peers.rows_update(peers.load(config), episodes)


def apart(job, *arguments):
    """In a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--alone", action="store_true", help="skip the peers")
    parser.add_argument("--no-rows", action="store_true", help="skip the authors' layout")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.workloads:
        if name == "alfworld" and "ALFWORLD_DATA" not in os.environ:
            print("alfworld: skipped, because ALFWORLD_DATA is not set")
            continue
        source, overrides, target = WORKLOADS[name]
        overrides = [*overrides, f"seed={arguments.seed}", "model.device=cpu"]
        episodes, own = apart(ours, source, overrides)
        line = (
            f"{name}: {own['turns']} turns, {own['tokens']:,} tokens, "
            f"{1 - own['tokens_computed'] / own['tokens']:.0%} repeated; "
            f"MAGE {own['seconds']:.1f} s (rollout {own['rollout_seconds']:.1f}), "
            f"{own['peak']:.1f} GB"
        )
        if not arguments.alone:
            trl, peak, rows = apart(theirs, source, overrides, episodes, not arguments.no_rows)
            line += (
                f"; TRL {trl:.1f} s, {peak:.1f} GB: {trl / own['seconds']:.1f}x (target {target}x)"
            )
            line += f"; rows {rows:.1f} s: {rows / own['seconds']:.1f}x" if rows else ""
        print(line, flush=True)


if __name__ == "__main__":
    main()
