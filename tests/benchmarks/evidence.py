"""Runs the studies of docs/results.md, prints their tables, and draws their plots.

python tests/benchmarks/evidence.py [STUDY ...] [--runs DIR] [--jobs N] [--webshop DIR]

ALFWorld's games are found by $ALFWORLD_DATA.
"""

import argparse
from pathlib import Path
from statistics import fmean

import attrs
import matplotlib.pyplot as plt

import mage_core
from mage_core.cli.tables import titled
from mage_core.cli.terminal import reporting
from mage_core.evaluation.intervals import estimate
from mage_core.evaluation.results import Evaluation
from mage_core.folders.ablation import AblationFolder
from mage_core.folders.run import RunFolder

DOCS = Path(__file__).parents[2] / "docs"
SEEDS = {
    "rps/reflections": 3,
    "kuhn/chips": 3,
    "kuhn/wins": 3,
    "tictactoe/first-seat": 3,
    "tictactoe/corner": 3,
    "sokoban/boxes": 3,
    "alfworld/fetch": 3,
    "webshop/outline": 3,
    "rps/methods": 10,
    "doors/cost": 10,
    "doors/ablations": 10,
    "doors/prizes": 10,
}


def lines(study, cell, name):
    """Of one of a run's files, by seed."""
    folder = AblationFolder(study.path)
    return {
        seed: RunFolder(folder.cell(cell.labels, seed)).lines(name) for seed in cell.evaluations
    }


def untrained(study):
    def start(cell):
        runs = lines(study, cell, "evaluations")
        firsts = {seed: Evaluation.from_data(each[0]) for seed, each in runs.items()}
        return attrs.evolve(cell, evaluations=firsts)

    return attrs.evolve(study, cells=[*map(start, study.cells)])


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
        steps = enumerate(zip(*lines(study, cell, "metrics").values(), strict=True), 1)
        wins = {n: [100 * x["success_by_attempt"][-1] for x in xs] for n, xs in steps}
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


def learning(axes, *studies):
    for label, study in zip(
        ("Tic-Tac-Toe", "Sokoban", "ALFWorld", "WebShop"), studies, strict=True
    ):
        runs = lines(study, study.cells[0], "metrics").values()
        wins = [[100 * step["success_by_attempt"][0] for step in run] for run in runs]
        ends = range(10, len(wins[0]) + 1, 10)
        band(axes, label, {end: [fmean(run[end - 10 : end]) for run in wins] for end in ends})
    axes.set(xlabel="step", ylabel="first attempts won in training, %", ylim=0)


PLOTS = {
    chips: ["kuhn/chips"],
    methods: ["rps/methods"],
    cost: ["doors/cost"],
    learning: ["tictactoe/first-seat", "sokoban/boxes", "alfworld/fetch", "webshop/outline"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(SEEDS))
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--webshop", type=Path, help="the folder of WebShop's official files")
    arguments = parser.parse_args()
    if "webshop/outline" in arguments.studies and not arguments.webshop:
        parser.error("webshop/outline needs --webshop")
    studies = {}
    for name in arguments.studies:
        data = {"environment.data": str(arguments.webshop)} if name == "webshop/outline" else {}
        where = {"out": arguments.runs / f"ablate-{Path(name).name}", "jobs": arguments.jobs}
        with reporting() as progress:
            study = mage_core.ablate(name, data, seeds=SEEDS[name], **where, progress=progress)
        studies[name] = study
        for title, each in {"untrained": untrained(study), "trained": study}.items():
            print(f"{name}, {title}\n{titled(each.table())}\n", flush=True)
    for plot, names in PLOTS.items():
        if studies.keys() >= set(names):
            figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
            plot(axes, *map(studies.get, names))
            figure.legend(loc="outside right upper", frameon=False)
            figure.savefig(DOCS / f"{plot.__name__}.png", dpi=110)


if __name__ == "__main__":
    main()
