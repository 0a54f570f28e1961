"""Builds a config from its layers: what it extends, its own file, and the overrides."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from mage_core.config import files
from mage_core.config.convert import KINDS, Converter, Written, options_of, spelled_out
from mage_core.config.methods import FROM_SCRATCH, FROM_SCRATCH_RATE, METHODS
from mage_core.config.schema import Config
from mage_core.errors import UserError, unknown
from mage_core.model import TINY
from mage_core.registry import Registry

Source: TypeAlias = str | Path | Mapping[str, Any]
"""A YAML file, a recipe's name, or the keys themselves."""
Overrides: TypeAlias = Sequence[str | tuple[str, Any]] | Mapping[str, Any]
"""`key=value` strings or pairs, or a mapping whose keys may have dots."""
Layer: TypeAlias = list[tuple[str, Any]]

DEFAULTS = {
    "sampler": {"name": "weighted"},
    "reflector": {"name": "self"},
    "shaper": {"name": "differential"},
    "normalizer": {"name": "per-opponent"},
    "engine": {"name": "local"},
}
SUITE_KEYS = ("environment", "population", "episodes", "rollout", "prompts", "reflector", "eval")


@attrs.frozen
class Resolved:
    """A checked config, with what was needed to build it."""

    config: Config
    suites: dict[str, Config]
    data: dict[str, Any]
    """Every key spelled out, as plain data."""
    registry: Registry


def load_config(source: Source, overrides: Overrides = ()) -> Config:
    """Resolves a config, or raises `UserError`."""
    return resolve(source, overrides).config


def resolve(source: Source, overrides: Overrides = (), folder: Path | None = None) -> Resolved:
    """`folder` is where the source's relative paths start, if not in the working directory."""
    registry = Registry()
    last = _override_layer(overrides)
    parent = dict(last).get("extends")
    named = [*_layers(source, folder or Path.cwd(), registry, (), parent), ("", last)]
    layers = [layer for _, layer in named]
    plugins = _load_plugins(layers, registry)
    converter = Converter(registry)
    try:
        data: dict[str, Any] = DEFAULTS
        if "grpo" in registry.provided("optimizer"):
            data = data | {"optimizer": {"name": "grpo"}}
        for layer in layers:
            data = _applied(data, layer, registry)
        config = converter.to_config(data | {"plugins": plugins})
        suites = {
            name: _sharing(config, _suite(name, data, keys, converter, registry))
            for name, keys in config.eval.suites.items()
        }
    except UserError as error:
        blamed = _blamed(str(error), named) or ("" if isinstance(source, Mapping) else source)
        raise UserError(f"{blamed}: {error}" if blamed else str(error)) from error
    return Resolved(config, suites, converter.to_data(config), registry)


def _layers(
    source: Source,
    folder: Path,
    registry: Registry,
    extending: tuple[Path, ...],
    new_parent: object = None,
) -> Iterator[tuple[str, Layer]]:
    """Each with the file that it is from, the furthest ancestor first."""
    path = None
    if isinstance(source, Mapping):
        data = dict(source)
    else:
        path = _locate(str(source), folder, registry, extending)
        data, folder, extending = files.read(path), path.parent, (*extending, path)
    if new_parent is not None:
        yield from _layers(str(new_parent), Path.cwd(), registry, extending)
    elif (parent := data.get("extends")) is not None:
        yield from _layers(str(parent), folder, registry, extending)
    yield str(path or ""), _anchored(list(data.items()), folder)


def _blamed(message: str, named: list[tuple[str, Layer]]) -> str:
    """The file that sets most of the key that a message begins with, and of equals the last."""
    words = re.findall(r"[\w-]+", message)

    def depth(value: Any) -> int:
        inner = value.items() if isinstance(value, dict) else ()
        return max((1 + depth(each) for key, each in inner if key in words), default=0)

    scores = [max((depth({k: v}) for k, v in layer), default=0) for _, layer in named]
    return max(zip(scores, range(len(named)), named, strict=True))[2][0]


def _sharing(config: Config, suite: Config) -> Config:
    """A suite's reflector and opponents are the run's own where they are equal, state and all."""
    own = [config.reflector, *(member.opponent for member in config.population)]

    def shared(part: Any) -> Any:
        return next((each for each in own if each == part), part)

    members = (attrs.evolve(each, opponent=shared(each.opponent)) for each in suite.population)
    return attrs.evolve(suite, reflector=shared(suite.reflector), population=tuple(members))


def _locate(name: str, folder: Path, registry: Registry, extending: tuple[Path, ...]) -> Path:
    path = files.located(name, folder)
    if not path.is_file():
        if path.suffix in (".yaml", ".yml"):
            raise UserError(f"there is no config file {path}")
        if path.is_dir() and name not in registry.provided("recipe"):
            raise UserError(f"{name} is a folder that holds no run, or this command needs a file")
        path = registry.find("recipe", name)
    if path in extending:
        raise UserError(f"extends goes in a circle: {' -> '.join(map(str, (*extending, path)))}")
    return path


def pairs(overrides: Overrides) -> Layer:
    if isinstance(overrides, Mapping):
        return list(overrides.items())
    return [_pair(each) if isinstance(each, str) else each for each in overrides]


def _pair(override: str) -> tuple[str, Any]:
    key, equals, value = override.partition("=")
    if not key or not equals:
        raise UserError(f"expected an override such as train.steps=10, not {override!r}")
    return key, files.parse(value, override)


def _override_layer(overrides: Overrides) -> Layer:
    return _anchored(pairs(overrides), Path.cwd())


def _anchored(layer: Layer, folder: Path) -> Layer:
    """Nests dotted keys, and makes paths mean the same from any working directory."""
    nested = []
    for dotted, value in layer:
        key, *inner = str(dotted).split(".")
        for part in reversed(inner):
            value = {part: value}
        if key == "plugins":
            paths = value if isinstance(value, list | tuple) else [value] if value else []
            value = [str(files.located(path, folder)) for path in paths]
        elif key in KINDS.values() or key in ("population", "trackers"):
            value = _written(value, folder)
        elif key == "prompts" and isinstance(value, dict):
            value = {name: _template(name, each, folder) for name, each in value.items()}
        elif key == "model" and isinstance(value, dict) and value.get("path"):
            local = files.located(value["path"], folder)
            value = value | {"path": str(local)} if local.is_dir() else value
        nested.append((key, value))
    return nested


def _written(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _written(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_written(each, folder) for each in value]
    return Written(value, folder) if type(value) is str else value


def _template(name: str, source: Any, folder: Path) -> Any:
    """A template's file is read at once, so that a run's config holds its text."""
    if not (isinstance(source, str) and re.fullmatch(r"[^\n{]+\.(jinja2?|j2)", source)):
        return source
    try:
        return files.located(source, folder).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UserError(f"prompts.{name}: can't read {source} as UTF-8 text: {error}") from error


def _load_plugins(layers: list[Layer], registry: Registry) -> list[str]:
    """The files of all layers add up, since an extended config may need its own."""
    named = (value for layer in layers for key, value in layer if key == "plugins")
    paths = list(dict.fromkeys(path for paths in named for path in paths))
    for path in paths:
        registry.add_file(Path(path))
    return paths


def _applied(data: dict[str, Any], layer: Layer, registry: Registry) -> dict[str, Any]:
    preset = _presets(data, layer, registry).items()
    for key, value in [*preset, *(pair for pair in layer if pair[0] != "extends")]:
        # The axes of an ablation belong together, so a layer's replace the earlier ones.
        old = None if key == "ablate" else data.get(key)
        if key in KINDS.values() and value is not None:
            value = spelled_out(value)
            if old and "name" in old and value.get("name", old["name"]) != old["name"]:
                old = _carried_over(key, old, value["name"], registry)
        data = data | {key: _merged(old, value)}
    return data


def _presets(data: dict[str, Any], layer: Layer, registry: Registry) -> dict[str, Any]:
    method = dict(layer).get("method")
    if method is not None and str(method) not in METHODS:
        raise UserError(unknown("method", method, METHODS))
    preset = METHODS[method] if method else {}
    models = [value for key, value in layer if key == "model" and isinstance(value, dict)]
    if not any(model.get("path") == TINY for model in models):
        return preset
    name = (data.get("optimizer") or {}).get("name")
    has_rate = name and "learning_rate" in options_of(registry.find("optimizer", name))
    return preset | FROM_SCRATCH | (FROM_SCRATCH_RATE if has_rate else {})


def _carried_over(kind: str, old: dict[str, Any], name: Any, registry: Registry) -> dict[str, Any]:
    """A swap keeps the options that were set and still apply, so it changes one thing only."""
    before = options_of(registry.find(kind, old["name"]))
    after = options_of(registry.find(kind, name))
    mistyped = old.keys() - before.keys()
    return {
        key: value
        for key, value in old.items()
        if key in mistyped or (key in after and value != before[key].default)
    }


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    # An empty mapping can only be meant to clear, as in `eval.suites={}`.
    return old | {k: v if v == {} else _merged(old.get(k), v) for k, v in new.items()}


def _suite(
    name: str, data: dict[str, Any], keys: dict[str, Any], converter: Converter, registry: Registry
) -> Config:
    try:
        layer = _override_layer(keys)
        for key, _ in layer:
            if key not in SUITE_KEYS:
                raise UserError(unknown("suite key", key, SUITE_KEYS))
        return converter.to_config(_applied(data, layer, registry))
    except UserError as error:
        raise UserError(f"eval.suites.{name}: {error}") from error
