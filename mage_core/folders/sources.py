"""Opens what a command names: a config, or a run with its trained model and state."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mage_core.config.layers import Overrides, Resolved, Source, pairs, resolve
from mage_core.errors import UserError
from mage_core.folders import checkpoints, storage
from mage_core.folders.run import RunFolder
from mage_core.registry import HOOKS, Registry
from mage_core.stateful import stateful_parts

TRUST = "If you trust this run, add --trust."


def run_named(source: Source) -> tuple[RunFolder, str] | None:
    """Reads `RUN`, `RUN@STEP` or `RUN@best`."""
    if run := RunFolder.find(source):
        return run, ""
    folder, _, step = str(source).rpartition("@")
    run = RunFolder.find(folder) if folder and isinstance(source, str | Path) else None
    return (run, step) if run else None


def open_source(
    source: Source, overrides: Overrides, trust: bool = False, to_train: bool = False
) -> Resolved:
    """A run gives its config with its trained model and, unless it is to train anew, its state."""
    if (named := run_named(source)) is None:
        return resolve(source, overrides)
    run, checkpoint = named[0], _checkpoint(*named)
    saved = run.config()
    model: dict[str, Any] = {"path": (checkpoint or run.path) / "model"}
    if not to_train:
        with storage.reading(run.path / "config.yaml"):
            model |= {"origin": saved["model"]["path"], "lora": None}
    resolved = reopened(run, [("model", model), ("trackers", [])], overrides, trust)
    if checkpoint and not to_train:
        with storage.reading(checkpoint):
            _restore(resolved, saved, storage.read_json(checkpoint / "state.json")["parts"])
    return resolved


def reopened(run: RunFolder, changes: Overrides, overrides: Overrides, trust: bool) -> Resolved:
    """A run may be a stranger's, so nothing that it names is executed or called without trust."""
    saved = run.config()
    strays = {key for key in saved if key == "extends" or "." in str(key)}
    if strays:
        raise UserError(f"{run.path}: config.yaml is not as a run writes it: {min(strays)}")
    plugins = None if trust else saved.pop("plugins", None)
    try:
        resolved = resolve(saved, [*pairs(changes), *pairs(overrides)], run.path)
    except UserError as error:
        advice = f" The run's plugins were not loaded: {plugins}. {TRUST}" if plugins else ""
        raise UserError(f"{run.path}: {error}{advice}") from error
    if not trust and (names := ", ".join(sorted({*_doubtful(saved, resolved.registry)}))):
        raise UserError(f"{run.path} uses {names}, which can run code or call a host. {TRUST}")
    return resolved


def _doubtful(saved: Any, registry: Registry) -> Iterator[str]:
    """Looks at every key and word, since a component can be nested or be a name alone."""
    marks = {
        name: getattr(provided.value, "needs_trust", False)
        for kind in HOOKS
        for name, provided in registry.provided(kind).items()
    }
    options = {o for mark in marks.values() if isinstance(mark, tuple) for o in mark}
    unvisited = [("", saved)]
    while unvisited:
        key, value = unvisited.pop()
        if value and (named := {*key.split(".")} & {"trust_remote_code", *options}):
            yield min(named)
        elif isinstance(value, dict):
            unvisited += [(str(inner), each) for inner, each in value.items()]
        elif isinstance(value, list):
            unvisited += [(key, each) for each in value]
        elif isinstance(value, str) and marks.get(value) is True:
            yield value


def _checkpoint(run: RunFolder, step: str) -> Path | None:
    """None for a run of which only `model/` was kept."""
    saved = checkpoints.listed(run)
    if not step:
        if not saved and not run.model.is_dir():
            raise UserError(f"{run.path} has no model yet: it stopped before its first checkpoint")
        return checkpoints.newest_sound(run, "model/")
    number = checkpoints.best(run) if step == "best" else int(step) if step.isdecimal() else None
    if number not in saved:
        known = ", ".join(map(str, saved)) or "none"
        raise UserError(f"{run.path} has no checkpoint {step!r}. Its steps: {known}.")
    if fault := checkpoints.damage(saved[number], "model/"):
        raise UserError(f"{saved[number]} is damaged: {fault}")
    return saved[number]


def _restore(resolved: Resolved, saved: dict[str, Any], states: dict[str, Any]) -> None:
    """Gives each part the state that it had in training, unless it was swapped for another."""
    for config in (resolved.config, *resolved.suites.values()):
        for name, part in stateful_parts(config).items():
            swapped = name in saved and saved[name]["name"] != resolved.registry.name_of(name, part)
            if name in states and not swapped:
                part.load_state_dict(copy.deepcopy(states[name]))
