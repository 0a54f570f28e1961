"""Converts between plain data and a `Config`, strictly, and with errors that name the key."""

import functools
import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import homogenous_tuple_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn

from mage_core import protocols
from mage_core.config import files
from mage_core.config.schema import Config, Member
from mage_core.errors import UserError, unknown
from mage_core.registry import Registry

KINDS: dict[Any, str] = {
    protocols.Environment: "environment",
    protocols.Opponent: "opponent",
    protocols.Sampler: "sampler",
    protocols.Engine: "engine",
    protocols.Reflector: "reflector",
    protocols.Shaper: "shaper",
    protocols.Normalizer: "normalizer",
    protocols.Optimizer: "optimizer",
    protocols.Tracker: "tracker",
}

Hook = Callable[[Any, Any], Any]


class Written(str):
    """Text that knows its file's folder, from which it starts if it turns out to be a path."""

    folder: Path

    def __new__(cls, text: str, folder: Path) -> "Written":
        written = super().__new__(cls, text)
        written.folder = folder
        return written


def options_of(cls: type) -> dict[str, "attrs.Attribute[Any]"]:
    return {field.name: field for field in attrs.fields(cls) if field.init}


def spelled_out(component: Any) -> dict[str, Any]:
    """A component may be written as its name alone."""
    return dict(component) if isinstance(component, dict) else {"name": component}


class Converter:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._cattrs = convert = cattrs.Converter(unstruct_collection_overrides={tuple: list})
        convert.register_structure_hook_factory(attrs.has, self._section_hook)
        convert.register_structure_hook_factory(_is_tuple, self._list_hook)
        convert.register_structure_hook_factory(_generic(dict), self._mapping_hook)
        convert.register_structure_hook_func(_generic(Literal), _literal)
        for scalar in (bool, int, float, str):
            convert.register_structure_hook(scalar, _scalar)
        convert.register_structure_hook_func(lambda type_: type_ in KINDS, self._component)
        convert.register_unstructure_hook_factory(
            lambda type_: type_ in KINDS, lambda type_: functools.partial(self._spec, KINDS[type_])
        )
        convert.register_structure_hook_func(lambda type_: type_ is Member, self._member)
        convert.register_unstructure_hook(Member, self._member_spec)
        convert.register_structure_hook_func(lambda type_: type_ is Any, _untyped)
        convert.register_structure_hook(Path, _path)
        convert.register_unstructure_hook(Path, str)

    def to_config(self, data: dict[str, Any]) -> Config:
        try:
            config = self._cattrs.structure(data, Config)
        except (cattrs.BaseValidationError, ValueError) as error:
            raise UserError(_first_fault(error)) from error
        return attrs.evolve(config, population=self._labelled(config.population))

    def to_data(self, config: Config) -> dict[str, Any]:
        data: dict[str, Any] = self._cattrs.unstructure(config)
        # A label that was made up here would go stale when someone edits the options.
        unlabelled = tuple(attrs.evolve(member, label="") for member in config.population)
        if self._labelled(unlabelled) == config.population:
            for member in data["population"]:
                del member["label"]
        return data

    def options(self, component: Any) -> Any:
        return self._cattrs.unstructure(component)

    def from_options(self, data: Any, cls: type) -> Any:
        return self._cattrs.structure(data, cls)

    def _section_hook(self, cls: type) -> Hook:
        structure: Hook = make_dict_structure_fn(cls, self._cattrs)
        options = options_of(cls)

        def checked(data: Any, _: Any) -> Any:
            for key in _mapping(data):
                if key not in options:
                    raise ValueError(unknown("key", key, options))
            return structure(data, cls)

        return checked

    def _mapping_hook(self, type_: Any) -> Hook:
        structure = mapping_structure_factory(type_, self._cattrs)
        return lambda data, _: structure(_mapping(data), type_)

    def _list_hook(self, type_: Any) -> Hook:
        structure = homogenous_tuple_structure_factory(type_, self._cattrs)

        def checked(data: Any, _: Any) -> Any:
            if not isinstance(data, list | tuple):
                raise ValueError(f"expected a list, not {data!r}")
            return structure(data, type_)

        return checked

    def _component(self, data: Any, protocol: Any) -> Any:
        options = spelled_out(data)
        if "name" not in options:
            raise ValueError(f"needs a name, as in `{{name: ...}}`, beside {options}")
        cls = self._registry.find(KINDS[protocol], options.pop("name"))
        return self._cattrs.structure(options, cls)

    def _spec(self, kind: str, component: Any) -> dict[str, Any]:
        return {"name": self._registry.name_of(kind, component)} | dict(
            self._cattrs.unstructure(component)
        )

    def _member(self, data: Any, _: Any) -> Member:
        options = spelled_out(data)
        own = {key: options.pop(key) for key in ("weight", "label") if key in options}
        return Member(
            self._component(options, protocols.Opponent),
            _scalar(own.get("weight", 1.0), float),
            _scalar(own.get("label", ""), str),
        )

    def _member_spec(self, member: Member) -> dict[str, Any]:
        own = {"weight": member.weight, "label": member.label}
        return self._spec("opponent", member.opponent) | own

    def _labelled(self, population: tuple[Member, ...]) -> tuple[Member, ...]:
        """Tells entries of one name apart by the options in which they differ, or by number."""
        specs = [self._spec("opponent", member.opponent) for member in population]
        seen: Counter[str] = Counter()
        members = []
        for member, spec in zip(population, specs, strict=True):
            namesakes = [other for other in specs if other["name"] == spec["name"]]
            differing = [
                f"{key}={files.inline(value) if isinstance(value, dict) else value}"
                for key, value in spec.items()
                if any(other[key] != value for other in namesakes)
            ]
            label = member.label or " ".join([spec["name"], *differing])
            seen[label] += 1
            while seen[label] > 1:
                label = f"{label} #{seen[label]}"
                seen[label] += 1
            members.append(attrs.evolve(member, label=label))
        return tuple(members)


def _generic(origin: object) -> Callable[[Any], bool]:
    return lambda type_: get_origin(type_) == origin


def _is_tuple(type_: Any) -> bool:
    return get_origin(type_) is tuple and get_args(type_)[-1] is Ellipsis


def _mapping(data: Any) -> dict[Any, Any]:
    if not isinstance(data, dict):
        raise ValueError(f"expected keys and values, not {data!r}")
    return data


def _untyped(value: Any, _: Any = None) -> Any:
    if isinstance(value, dict):
        return {key: _untyped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_untyped(each) for each in value]
    return str(value) if isinstance(value, str | Path) else value


def _path(value: Any, _: Any) -> Path:
    folder = value.folder if isinstance(value, Written) else Path.cwd()
    return files.located(_scalar(value, str), folder)


def _literal(value: Any, type_: Any) -> Any:
    if value not in get_args(type_):
        raise ValueError(unknown("value", value, map(str, get_args(type_))))
    return get_args(type_)[get_args(type_).index(value)]


def _scalar(value: Any, type_: type) -> Any:
    number = type(value) is int or (type(value) is float and math.isfinite(value))
    accepted, wanted = {
        bool: (type(value) is bool, "true or false"),
        int: (number and value % 1 == 0, "a whole number"),
        float: (number, "a number"),
        str: (type(value) is int or isinstance(value, str | Path), "text"),
    }[type_]
    if not accepted:
        raise ValueError(f"expected {wanted}, not {value!r}")
    return type_(value)


def _first_fault(error: BaseException) -> str:
    def describe(cause: BaseException, _: Any) -> str:
        return "is required" if isinstance(cause, KeyError) else str(cause.args[0])

    message, _, path = cattrs.transform_error(error, "", describe)[0].rpartition(" @ ")
    return f"{path.removeprefix('.')}: {message}" if path else message
