"""Finds the plugins, and the components that they provide."""

import hashlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import attrs
import pluggy

from mage_core import builtin, hookspecs
from mage_core.errors import UserError, unknown

HOOKS = {
    "recipe": "mage_recipes",
    "environment": "mage_environments",
    "opponent": "mage_opponents",
    "sampler": "mage_populations",
    "engine": "mage_engines",
    "reflector": "mage_reflectors",
    "shaper": "mage_shapers",
    "normalizer": "mage_normalizers",
    "optimizer": "mage_optimizers",
    "tracker": "mage_trackers",
}

BENCHMARKS = ("kuhn", "tictactoe", "sokoban", "alfworld", "webshop", "negotiation", "doors")
# The plugins of this repository, by the first word of the names that they provide.
PACKAGES = {
    "recipe": {"quickstart": "rps", "ablation": "tictactoe"}
    | {name: name for name in ("rps", *BENCHMARKS)},
    "environment": {name: name for name in ("rps", "openspiel", "gymnasium", *BENCHMARKS)},
    "opponent": {"pattern": "tictactoe", "llm": "negotiation", "haggler": "negotiation"}
    | {"keeper": "doors"}
    | {name: name for name in ("rps", "kuhn", "mcts", "cfr")},
    "engine": {name: name for name in ("openai", "vllm")},
    "reflector": {"a": "memory", "memento": "memory"},
    "optimizer": {name: name for name in ("grpo", "ppo")},
    "tracker": {name: name for name in ("tensorboard", "wandb")},
}


@attrs.frozen
class Provided:
    value: Any
    """A component's class, or a recipe's path."""
    package: str
    version: str


class Registry:
    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("mage")
        self._manager.add_hookspecs(hookspecs)
        self._packages: dict[object, str] = {}
        self._versions: dict[str, str] = {"mage-core": importlib.metadata.version("mage-core")}
        self._provided: dict[str, dict[str, Provided]] = {}
        self.broken: list[str] = []
        """Why each installed plugin that could not be loaded failed."""
        self.add(builtin, "mage-core")
        for point in importlib.metadata.entry_points(group="mage"):
            about = point.dist.metadata if point.dist else {"Name": point.name, "Version": ""}
            package, self._versions[about["Name"]] = about["Name"], about["Version"]
            try:
                with _blaming(package):
                    self.add(point.load(), package)
            except UserError as error:
                self.broken.append(str(error))

    @property
    def hook(self) -> pluggy.HookRelay:
        return self._manager.hook

    def add(self, plugin: object, package: str) -> None:
        try:
            self._manager.register(plugin)
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(plugin)
            raise
        self._packages[plugin] = package
        self._provided.clear()

    def add_file(self, path: Path) -> None:
        if str(path) in self._packages.values():
            return
        name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None or not path.is_file():
            raise UserError(f"plugins: there is no Python file {path}")
        with _blaming(str(path)):
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            self.add(module, str(path))

    def provided(self, kind: str) -> dict[str, Provided]:
        if kind not in self._provided:
            found: dict[str, Provided] = {}
            for implementation in getattr(self.hook, HOOKS[kind]).get_hookimpls():
                package = self._packages[implementation.plugin]
                for name, value in self._called(implementation, kind, package).items():
                    if name in found:
                        rival = found[name].package
                        raise UserError(f"both {rival} and {package} provide the {kind} {name!r}")
                    found[name] = Provided(value, package, self._versions.get(package, ""))
            self._provided[kind] = found
        return self._provided[kind]

    def has_package(self, package: str) -> bool:
        return package in self._versions

    def _called(self, implementation: pluggy.HookImpl, kind: str, package: str) -> dict[str, Any]:
        """An installed plugin's fault stops only the runs that need it, and a file is needed."""
        try:
            with _blaming(package):
                values = dict(cast(Any, implementation.function()))
                for name, value in values.items():
                    if kind != "recipe" and not attrs.has(value):
                        raise TypeError(f"its {kind} {name!r} is no attrs class")
        except UserError as error:
            if not self.has_package(package):
                raise
            self.broken += {str(error)} - set(self.broken)
            return {}
        return values

    def find(self, kind: str, name: object) -> Any:
        provided = self.provided(kind)
        if isinstance(name, str) and name in provided:
            return provided[name].value
        word = re.split("[-/]", str(name).removeprefix("paper/"))[0]
        plugin = PACKAGES.get(kind, {}).get(word)
        if plugin and not self.has_package(f"mage-plugin-{plugin}"):
            message = f"unknown {kind} {name!r}. Install plugins/mage-plugin-{plugin}."
        else:
            message = unknown(kind, name, provided)
        raise UserError(" Also, ".join([message, *self.broken]))

    def name_of(self, kind: str, component: object) -> str:
        provided = self.provided(kind)
        return next(name for name in provided if provided[name].value is type(component))


@contextmanager
def _blaming(package: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"the plugin {package} failed to load: {cause}") from error
