"""Runs the studies of docs/results.md, prints their tables, and draws their plots.

python tests/benchmarks/evidence.py [STUDY ...] [--runs DIR] [--jobs N]
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

import mage_core
from mage_core.cli.tables import titled
from mage_core.cli.terminal import reporting
from mage_core.evaluation.intervals import estimate
from mage_core.folders.ablation import AblationFolder

DOCS = Path(__file__).parents[2] / "docs"
SEEDS = {
    "rps/reflections": 3,
    "kuhn/chips": 3,
    "kuhn/wins": 3,
    "tictactoe/first-seat": 3,
    "rps/methods": 10,
    "doors/cost": 10,
    "doors/ablations": 10,
    "doors/prizes": 10,
}


def band(axes, label, points):
    """Takes each x's values, one for each seed."""
    found = [estimate([*enumerate(values)]) for values in points.values()]
    (line,) = axes.plot([*points], [each.mean for each in found], label=label)
    low, high = zip(*(each.interval for each in found), strict=True)
    axes.fill_between([*points], low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def level(axes, label, value, style):
    axes.axhline(value, color="grey", linestyle=style, linewidth=1, label=label)


def chips(axes, study):
    runs = [*study.cells[0].evaluations.values()]
    scale = mage_core.load_config("kuhn/chips").environment.reward_scale
    arms = {"with memory": runs, "no_memory": [run.controls["no_memory"] for run in runs]}
    for label, arm in arms.items():
        attempts = enumerate(zip(*(run.attempts for run in arm), strict=True), 1)
        band(axes, label, {n: [a.reward / scale for a in each] for n, each in attempts})
    level(axes, "knowing the opponent", runs[0].ceiling["reward"] / scale, "--")
    level(axes, "best fixed plan", runs[0].blind_ceiling["reward"] / scale, ":")
    axes.set(xlabel="hand", ylabel="chips a hand")


def methods(axes, study):
    for cell in study.cells:
        folders = (AblationFolder(study.path).cell(cell.labels, seed) for seed in cell.evaluations)
        runs = [(folder / "metrics.jsonl").read_text().splitlines() for folder in folders]
        steps = enumerate(zip(*runs, strict=True), 1)
        wins = {n: [100 * json.loads(x)["success_by_attempt"][-1] for x in xs] for n, xs in steps}
        band(axes, cell.labels["learner"], wins)
    axes.set(xlabel="step", ylabel="last attempts won in training, %")


def cost(axes, study):
    shapers = {}
    for cell in study.cells:
        earned = [3 * run.overall.reward for run in cell.evaluations.values()]
        price = float(cell.labels["environment.cost"])
        shapers.setdefault(cell.labels["shaper"], {})[price] = earned
    for shaper, points in shapers.items():
        band(axes, shaper, points)
    axes.plot([*points], [2.2 - c for c in points], "--", color="grey", label="best adaptive")
    level(axes, "best memoryless", 0.6, ":")
    axes.set(xlabel="cost of looking", ylabel="reward in three attempts")


PLOTS = {"kuhn/chips": chips, "rps/methods": methods, "doors/cost": cost}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(SEEDS))
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    for name in arguments.studies:
        stem = Path(name).name
        where = {"out": arguments.runs / f"ablate-{stem}", "jobs": arguments.jobs}
        with reporting() as progress:
            study = mage_core.ablate(name, seeds=SEEDS[name], **where, progress=progress)
        print(f"{name}\n{titled(study.table())}\n", flush=True)
        if name in PLOTS:
            figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
            PLOTS[name](axes, study)
            figure.legend(loc="outside right upper", frameon=False)
            figure.savefig(DOCS / f"{stem}.png", dpi=110)


if __name__ == "__main__":
    main()
