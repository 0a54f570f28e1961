"""Reads and writes YAML 1.2, in which `1e-6` is a number and a repeated key is an error."""

import io
import itertools
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from mage_core.errors import UserError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000


def located(path: object, folder: Path) -> Path:
    """A path as a file in `folder` means it."""
    return (folder / Path(str(path)).expanduser()).resolve()


def parse(source: str | bytes, origin: object) -> Any:
    if len(source) > MAX_BYTES:
        raise UserError(f"{str(origin)[:200]}: a config may have at most {MAX_BYTES // 1024} KB")
    yaml = YAML(typ="safe", pure=True)
    try:
        # The scanner would take seconds to look through a long run of brackets.
        if re.search(r"[\[{]{100}", str(source)):
            raise RecursionError
        node = yaml.compose(source)
        _require_small(node)
        return node and yaml.constructor.construct_document(node)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{origin}{line}: {error.problem}") from error
    except RecursionError:
        raise UserError(f"{origin}: a config may be nested at most {MAX_DEPTH} deep") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise UserError(f"{origin}: {error}") from error


def _require_small(root: Any) -> None:
    """Follows aliases, through which a few lines can stand for millions of values."""
    unvisited = [(root, 1)] if root else []
    for _ in range(MAX_VALUES):
        if not unvisited:
            return
        node, depth = unvisited.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if not isinstance(node, ScalarNode):
            inner = itertools.chain(*node.value) if isinstance(node, MappingNode) else node.value
            unvisited += [(each, depth + 1) for each in inner]
    raise ValueError(f"a config may hold at most {MAX_VALUES:,} values")


def read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = parse(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise UserError(f"can't read {path}: {error.strerror}") from error
    if not isinstance(data, dict):
        raise UserError(f"{path}: expected keys and values, as in `extends: quickstart`")
    return data


def inline(value: Any) -> str:
    """A value on one line, as an override would write it."""
    return dump([value], flow=True).strip()[1:-1]


def dump(data: Any, flow: bool = False) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = flow
    yaml.width = 10**6
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, text)
    return text.getvalue()
