"""Reads a component's summary and options off its class."""

import ast
import inspect
import itertools
import textwrap
from typing import Any, NamedTuple

import attrs

from mage_core.config import files
from mage_core.config.convert import options_of


class Option(NamedTuple):
    default: str
    """As YAML. Empty if the option is required."""
    meaning: str


def summary_of(value: Any) -> str:
    """The first line of a class's docstring, or of a recipe's comment."""
    if attrs.has(value):
        return (inspect.getdoc(value) or "").partition("\n")[0]
    title = str(value.read_text("utf-8-sig")).partition("\n")[0]
    return title.removeprefix("# ") if title.startswith("# ") else ""


def defaults_of(cls: type) -> dict[str, Any]:
    """As plain data, for the options that have one."""
    defaults = {}
    for name, field in options_of(cls).items():
        default: Any = field.default
        if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
            default = None if default.takes_self else default.factory()
        if default is not attrs.NOTHING:
            defaults[name] = _plain(default)
    return defaults


def options_described(cls: type) -> dict[str, Option]:
    """An option's meaning is the string under its field."""
    meanings = {k: v for base in reversed(cls.__mro__[:-1]) for k, v in _meanings(base).items()}
    shown = {name: files.inline(value) for name, value in defaults_of(cls).items()}
    return {name: Option(shown.get(name, ""), meanings.get(name, "")) for name in options_of(cls)}


def _plain(value: Any) -> Any:
    if attrs.has(type(value)):
        value = attrs.asdict(value)
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    return value if isinstance(value, int | float | None) else str(value)


def _meanings(cls: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    except (OSError, TypeError):  # It has no source.
        return {}
    return {
        ast.unparse(field.target): " ".join(str(following.value.value).split())
        for field, following in itertools.pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign)
        and isinstance(following, ast.Expr)
        and isinstance(following.value, ast.Constant)
    }
