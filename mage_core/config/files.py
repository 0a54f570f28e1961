"""Reads and writes YAML 1.2, in which `1e-6` is a number and a repeated key is an error."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from mage_core.errors import UserError


def located(path: object, folder: Path) -> Path:
    """A path as a file in `folder` means it."""
    return (folder / Path(str(path)).expanduser()).resolve()


def parse(source: str | bytes, origin: object) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(source)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{origin}{line}: {error.problem}") from error
    except (YAMLError, ValueError) as error:
        raise UserError(f"{origin}: {error}") from error


def read(path: Path) -> dict[str, Any]:
    try:
        data = parse(path.read_bytes(), path)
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
