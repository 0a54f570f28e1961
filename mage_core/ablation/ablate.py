"""Runs what an ablation still lacks, and sums up each cell across its seeds."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from mage_core.ablation.grid import Cell, grid
from mage_core.ablation.jobs import Job, run_all
from mage_core.config.layers import Overrides, Source
from mage_core.errors import UserError
from mage_core.evaluation.intervals import Estimate, estimate
from mage_core.evaluation.results import Evaluation
from mage_core.evaluation.tables import Table, shown
from mage_core.folders import storage
from mage_core.folders.ablation import AblationFolder
from mage_core.logs import log
from mage_core.progress import Progress, silent
from mage_core.report.page import write_report


@attrs.frozen
class CellResult:
    labels: dict[str, str]
    evaluations: dict[int, Evaluation]
    """By seed."""
    failures: dict[int, str]

    def estimates(self, suite: str = "") -> dict[str, Estimate]:
        """Each figure's mean and 95% interval across seeds."""
        found = {
            seed: dict(_figures(each.suites[suite] if suite else each))
            for seed, each in self.evaluations.items()
            if not suite or suite in each.suites
        }
        return {
            name: estimate([(s, v) for s, each in found.items() if (v := each[name]) is not None])
            for name in FIGURES
        }


FIGURES = (
    "first success",
    "last success",
    "success so far",
    "last reward",
    "mean reward",
    "gain in success",
    "gain in reward",
)


def _figures(found: Evaluation) -> Iterator[tuple[str, float | None]]:
    first, last, gain = found.attempts[0], found.attempts[-1], found.gain.get("no_memory")
    gains = (gain.later.success, gain.later.reward) if gain else (None, None)
    mean = found.overall.reward if found.overall else None
    values = (first.success, last.success, last.success_so_far, last.reward, mean, *gains)
    return zip(FIGURES, values, strict=True)


@attrs.frozen
class Ablation:
    path: Path
    cells: list[CellResult]

    def table(self) -> Table:
        evaluations = [found for cell in self.cells for found in cell.evaluations.values()]
        suites = ["", *dict.fromkeys(suite for found in evaluations for suite in found.suites)]
        axes = list(self.cells[0].labels)
        rows = [[*axes, "suite", "seeds", "failed", *FIGURES]]
        rows += [
            [
                *cell.labels.values(),
                suite,
                str(len(cell.evaluations)),
                str(len(cell.failures) or ""),
                *(
                    shown(each, name.rpartition(" ")[2], difference=name.startswith("gain"))
                    for name, each in cell.estimates(suite).items()
                ),
            ]
            for suite in suites
            for cell in self.cells
        ]
        title = "Means and 95% intervals across seeds. The gain is over no_memory, after attempt 1."
        return Table(title, rows, len(axes)).compact()


def ablate(
    source: Source,
    overrides: Overrides = (),
    *,
    seeds: int = 3,
    jobs: int = 1,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Ablation:
    """Trains, or else evaluates, each combination of values. Finished cells are not run again.

    An override is `key=a,b`, or in a mapping a list of the values to try.
    """
    if seeds < 1 or jobs < 1:
        raise UserError("--seeds and --jobs must be at least 1")
    base, cells = grid(source, overrides, seeds)
    name = "run" if isinstance(source, Mapping) else Path(source).stem
    folder = AblationFolder(Path(out or Path("runs", f"ablate-{name}")))
    if not AblationFolder.find(folder.path):
        folder.require_unused()
    numbers = range(base.config.seed, base.config.seed + seeds)
    plan = [{seed: _job(folder, cell, seed) for seed in numbers} for cell in cells]
    # Seed by seed, so that an ablation that is stopped early can already be read.
    results = {each[seed]: each[seed].result() for seed in numbers for each in plan}
    failures: dict[Job, str] = {}
    with folder.locked():
        folder.mark(base.data)
        missing = [job for job, found in results.items() if found is None]
        log.info("ablating", folder=str(folder.path), runs=len(results), to_do=len(missing))
        with contextlib.closing(run_all(missing, jobs)) as finished:
            progress("ablate", 0, len(missing))
            for done, (job, status) in enumerate(finished, 1):
                results[job] = job.result() if status == 0 else None
                if results[job] is None:
                    failures[job] = job.failure(status)
                    log.warning(f"a cell failed: {failures[job]}")
                else:
                    log.info(f"finished {done}/{len(missing)}", cell=str(job.path))
                progress("ablate", done, len(missing))
        summed = [
            CellResult(
                cell.labels,
                {seed: found for seed, job in each.items() if (found := results[job])},
                {seed: failures[job] for seed, job in each.items() if job in failures},
            )
            for cell, each in zip(cells, plan, strict=True)
        ]
        _save(folder, summed, [job.path for job, found in results.items() if found])
    return Ablation(folder.path, summed)


def _job(folder: AblationFolder, cell: Cell, seed: int) -> Job:
    resolved = attrs.evolve(
        cell.resolved,
        config=attrs.evolve(cell.resolved.config, seed=seed),
        data=cell.resolved.data | {"seed": seed},
    )
    return Job(resolved, folder.cell(cell.labels, seed))


def _save(folder: AblationFolder, cells: list[CellResult], finished: list[Path]) -> None:
    records = [
        {
            "labels": cell.labels,
            "seeds": list(cell.evaluations),
            "failures": cell.failures,
            "figures": {name: each._asdict() for name, each in cell.estimates().items()},
        }
        for cell in cells
    ]
    storage.replace(folder.path / "cells.json", json.dumps(records, indent=2))
    if finished:
        write_report(finished, folder.report)
