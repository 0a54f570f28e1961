"""The cross product of an ablation's axes."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs

from mage_core.config import files
from mage_core.config.layers import Layer, Overrides, Resolved, Source, pairs, resolve
from mage_core.errors import UserError

MAX_CELLS = 2000

Axis: TypeAlias = dict[str, Layer]
"""The overrides of each variant, by its label."""


@attrs.frozen
class Cell:
    labels: dict[str, str]
    """Its variant on each axis."""
    resolved: Resolved


def grid(source: Source, overrides: Overrides, seeds: int) -> tuple[Resolved, list[Cell]]:
    """The config that all cells share, and the cells. A mistake in any of them is an error."""
    given = [_values(each) for each in _as_lists(overrides)]
    fixed = [(key, values[0]) for key, values in given if len(values) == 1]
    base = resolve(source, fixed)
    axes = {name: _axis(name, values) for name, values in base.config.ablate.items()}
    axes = {name: axis for name, axis in axes.items() if name not in dict(fixed)}
    axes |= {key: _axis(key, values) for key, values in given if len(values) > 1}
    if "seed" in axes:
        raise UserError("seed is no axis: --seeds N runs each cell on N seeds, from `seed` on")
    if (count := seeds * math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise UserError(f"that makes {count:,} runs, and an ablation may have {MAX_CELLS:,}")
    cells = []
    for labels in itertools.product(*axes.values()):
        varied = [pair for a, label in zip(axes.values(), labels, strict=True) for pair in a[label]]
        resolved = resolve(source, [*fixed, *varied, ("ablate", {})])
        cells.append(Cell(dict(zip(axes, labels, strict=True)), resolved))
    return base, cells


def _as_lists(overrides: Overrides) -> Layer:
    """On the command line, commas outside brackets separate an axis's values."""
    if isinstance(overrides, Mapping):
        return [(k, v if isinstance(v, list) else [v]) for k, v in overrides.items()]
    return pairs([_bracketed(each) if isinstance(each, str) else each for each in overrides])


def _bracketed(override: str) -> str:
    return override.replace("=", "=[", 1) + "]" if "=" in override else override


def _values(pair: tuple[str, Any]) -> tuple[str, list[Any]]:
    key, values = pair
    if not isinstance(values, list) or not values:
        raise UserError(f"{key} needs one or more values, as in shaper=differential,cumulative")
    return key, values


def _axis(name: str, variants: Any) -> Axis:
    if isinstance(variants, dict) and variants:
        if not all(isinstance(keys, dict) for keys in variants.values()):
            raise UserError(f"ablate.{name}: each named variant must be keys and values")
        return {str(label): pairs(keys) for label, keys in variants.items()}
    axis = {files.inline(value): [(name, value)] for value in _values((name, variants))[1]}
    if len(axis) < len(variants):
        raise UserError(f"{name} has the same value twice")
    return axis
