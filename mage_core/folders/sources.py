"""Opens what a command names: a config, or a run with its trained model and state."""

import copy
import json
from typing import Any

from mage_core.config.layers import Overrides, Resolved, Source, resolve
from mage_core.errors import UserError
from mage_core.folders import checkpoints, storage
from mage_core.folders.run import RunFolder
from mage_core.stateful import stateful_parts


def open_source(source: Source, overrides: Overrides, trust: bool = False) -> Resolved:
    """A run's plugin files are executed only with `trust`, or if the overrides name them."""
    run = RunFolder.find(source)
    if run is None:
        return resolve(source, overrides)
    if not run.model.is_dir():
        raise UserError(f"{run.path} has no model yet: it stopped before its first checkpoint")
    saved = run.config()
    plugins = None if trust else saved.pop("plugins", None)
    try:
        resolved = resolve(saved | {"model.path": run.model, "trackers": []}, overrides)
    except UserError as error:
        advice = f" If you trust the run's plugins, {json.dumps(plugins)}, add --trust."
        raise UserError(f"{run.path}: {error}{advice if plugins else ''}") from error
    if checkpoint := checkpoints.latest(run):
        _restore(resolved, saved, storage.read_json(checkpoint / "state.json")["parts"])
    return resolved


def _restore(resolved: Resolved, saved: dict[str, Any], states: dict[str, Any]) -> None:
    """Gives each part the state that it had in training, unless it was swapped for another."""
    for config in (resolved.config, *resolved.suites.values()):
        for name, part in stateful_parts(config).items():
            swapped = name in saved and saved[name]["name"] != resolved.registry.name_of(name, part)
            if name in states and not swapped:
                part.load_state_dict(copy.deepcopy(states[name]))
