"""Thin commands over the Python API."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import attrs
import click

import mage_core
from mage_core.cli.listing import components, listing
from mage_core.cli.tables import results_text, titled
from mage_core.cli.terminal import printable, reporting
from mage_core.config import files
from mage_core.config.layers import resolve
from mage_core.registry import Registry
from mage_core.scaffold.package import write_package

Words = tuple[str, ...]

with_config = click.argument("source", metavar="CONFIG")
with_config_or_run = click.argument("source", metavar="CONFIG|RUN")
with_overrides = click.argument("overrides", nargs=-1, metavar="[key=value ...]")
with_out = click.option("--out", metavar="DIR", help="The folder to write to.")
with_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
with_trust = click.option("--trust", is_flag=True, help="Run the code that a run folder names.")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"max_content_width": 100})
def app() -> None:
    """Train language-model agents to adapt: play, reflect, play better.

    CONFIG is a YAML file or a recipe's name, RUN a run's folder or RUN@STEP, and a value is YAML.
    """


@app.command()
@with_config_or_run
@with_overrides
@with_out
@click.option("--resume", is_flag=True, help="Continue a stopped run.")
@with_trust
def train(source: str, overrides: Words, **options: Any) -> None:
    """Train a model, and compare it with the one it started from."""
    with reporting() as progress:
        run = mage_core.train(source, overrides, **options, progress=progress)
    if int(os.environ.get("RANK", 0)):
        return
    print(results_text(run.after, run.before))
    print(printable(f"\nThe run is in {run.path}, and its report in {run.path / 'report.html'}"))


@app.command("eval")
@with_config_or_run
@with_overrides
@with_out
@with_json
@with_trust
def evaluate(source: str, overrides: Words, as_json: bool, **options: Any) -> None:
    """Measure each attempt, and the gain that memory brings."""
    with reporting() as progress:
        found = mage_core.evaluate(source, overrides, **options, progress=progress)
    print(json.dumps(attrs.asdict(found)) if as_json else results_text(found))


@app.command()
@with_config
@click.argument("overrides", nargs=-1, metavar="[key=a,b ...]")
@click.option("--seeds", default=3, metavar="N", show_default=True, help="Seeds for each cell.")
@click.option("--jobs", default=1, metavar="N", show_default=True, help="Cells that run at once.")
@with_out
def ablate(source: str, overrides: Words, **options: Any) -> None:
    """Run every combination of values on several seeds."""
    with reporting() as progress:
        found = mage_core.ablate(source, overrides, **options, progress=progress)
    print(titled(found.table()))
    if failed := sum(len(cell.failures) for cell in found.cells):
        raise mage_core.TrainingError(f"{failed} runs failed. The same command tries them again.")


@app.command()
@click.argument("folders", nargs=-1, required=True, metavar="RUN...")
@click.option("--out", metavar="FILE.html", help="Where to write.")
def report(folders: Words, out: str | None) -> None:
    """Write one HTML page about runs, evaluations or ablations."""
    default = Path(folders[0] if len(folders) == 1 else "", "report.html")
    print(printable(str(mage_core.write_report(folders, out or default))))


@app.command()
@with_config
@with_overrides
@click.option("--task", metavar="ID", help="The task to play.")
@with_json
def play(source: str, overrides: Words, task: str | None, as_json: bool) -> None:
    """Play one attempt yourself, with an action on each line."""
    from mage_core.cli.play import Session
    from mage_core.cohort import run_together

    run_together([Session(mage_core.load_config(source, overrides), task, as_json).run])


@app.command()
@with_config
@click.argument("file", metavar="FILE.jsonl")
@with_overrides
def score(source: str, file: str, overrides: Words) -> None:
    """Print meta-episodes again, with scores, returns and advantages."""
    from mage_core import jsonl

    config = mage_core.load_config(source, overrides)
    lines = list(jsonl.read(Path(file)))
    credited = config.normalizer.normalize([config.shaper.shape(episode) for _, episode in lines])
    for (record, _), episode in zip(lines, credited, strict=True):
        for given, turn in zip(record["turns"], episode.turns, strict=True):
            given.update(jsonl.credit_of(turn))
        print(json.dumps(record))


@app.command()
@with_config
@with_overrides
def config(source: str, overrides: Words) -> None:
    """Print a config with every key spelled out."""
    print(files.dump(resolve(source, overrides).data), end="")


@app.command()
@click.argument("only", required=False, metavar="[NAME|KIND]")
@with_json
def plugins(only: str | None, as_json: bool) -> None:
    """List the installed recipes and components, or explain some."""
    registry = Registry()
    print(json.dumps(components(registry, only)) if as_json else listing(registry, only))
    for failure in registry.broken:
        print(f"warning: {printable(failure)}", file=sys.stderr)


@app.command()
@click.argument("kind")
@click.argument("name")
def new(kind: str, name: str) -> None:
    """Write a plugin package that works, with its test.

    KIND is environment, opponent, reflector, shaper, normalizer, optimizer or engine.
    """
    folder, commands = write_package(kind, name, Path())
    print(f"Wrote {folder}. Next:\n\n{commands}")
