"""Thin commands over the Python API."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import attrs
import typer

import mage_core
from mage_core import jsonl
from mage_core.cli.listing import components, listing
from mage_core.cli.tables import results_text, titled
from mage_core.cli.terminal import printable, reporting
from mage_core.cohort import run_together
from mage_core.config import files
from mage_core.config.layers import resolve
from mage_core.registry import Registry
from mage_core.scaffold.package import USES, write_package

app = typer.Typer(
    help="Train language-model agents to adapt: play, reflect, play better.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Source = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file or a recipe's name.")]
SourceOrRun = Annotated[
    str, typer.Argument(metavar="CONFIG|RUN", help="A config, a run folder, or RUN@STEP.")
]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[key=value ...]", help="Each value is YAML.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write to.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Trust = Annotated[bool, typer.Option("--trust", help="Run the code that a run folder names.")]


@app.command()
def train(
    source: SourceOrRun,
    overrides: Overrides = None,
    out: Out = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue a stopped run.")] = False,
    trust: Trust = False,
) -> None:
    """Train a model, and compare it with the one it started from."""
    with reporting() as progress:
        run = mage_core.train(
            source, overrides or (), out=out, resume=resume, trust=trust, progress=progress
        )
    if int(os.environ.get("RANK", 0)):
        return
    print(results_text(run.after, run.before))
    print(printable(f"\nThe run is in {run.path}, and its report in {run.path / 'report.html'}"))


@app.command("eval")
def evaluate(
    source: SourceOrRun,
    overrides: Overrides = None,
    out: Out = None,
    as_json: AsJson = False,
    trust: Trust = False,
) -> None:
    """Measure each attempt, and the gain over the same model without its memory."""
    with reporting() as progress:
        found = mage_core.evaluate(source, overrides or (), out=out, trust=trust, progress=progress)
    print(json.dumps(attrs.asdict(found)) if as_json else results_text(found))


@app.command()
def ablate(
    source: Source,
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[key=a,b ...]", help="The values to cross.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Seeds for each cell.")] = 3,
    jobs: Annotated[int, typer.Option(metavar="N", help="Cells that run at once.")] = 1,
    out: Out = None,
) -> None:
    """Run every combination of values on several seeds, and compare them."""
    with reporting() as progress:
        found = mage_core.ablate(
            source, overrides or (), seeds=seeds, jobs=jobs, out=out, progress=progress
        )
    print(titled(found.table()))
    if failed := sum(len(cell.failures) for cell in found.cells):
        raise mage_core.TrainingError(f"{failed} runs failed. The same command tries them again.")


@app.command()
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Runs, evaluations or ablations.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Where to write.")] = None,
) -> None:
    """Write one HTML page, with curves, results and transcripts."""
    default = (folders[0] if len(folders) == 1 else Path()) / "report.html"
    print(printable(str(mage_core.write_report(folders, out or default))))


@app.command()
def play(
    source: Source,
    overrides: Overrides = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="The task to play.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play one attempt yourself, with an action on each line."""
    from mage_core.cli.play import Session

    run_together([Session(mage_core.load_config(source, overrides or ()), task, as_json).run])


@app.command()
def score(
    source: Source,
    file: Annotated[Path, typer.Argument(metavar="FILE.jsonl", help="A meta-episode a line.")],
    overrides: Overrides = None,
) -> None:
    """Print meta-episodes again, with each turn's score, return and advantage."""
    config = mage_core.load_config(source, overrides or ())
    lines = list(jsonl.read(file))
    credited = config.normalizer.normalize([config.shaper.shape(episode) for _, episode in lines])
    for (record, _), episode in zip(lines, credited, strict=True):
        for given, turn in zip(record["turns"], episode.turns, strict=True):
            given.update(jsonl.credit_of(turn))
        print(json.dumps(record))


@app.command()
def config(source: Source, overrides: Overrides = None) -> None:
    """Print a config with every key spelled out."""
    print(files.dump(resolve(source, overrides or ()).data), end="")


@app.command()
def plugins(
    only: Annotated[
        str | None, typer.Argument(metavar="[NAME|KIND]", help="Explain just these options.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the recipes and components that are installed."""
    registry = Registry()
    print(json.dumps(components(registry, only)) if as_json else listing(registry, only))
    for failure in registry.broken:
        print(f"warning: {printable(failure)}", file=sys.stderr)


@app.command()
def new(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=f"One of {', '.join(USES)}.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="What configs will call it.")],
) -> None:
    """Write a plugin package that works, with its test."""
    folder, commands = write_package(kind, name, Path())
    print(f"Wrote {folder}. Next:\n\n{commands}")
