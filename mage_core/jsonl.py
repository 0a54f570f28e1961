"""The JSON Lines form of meta-episodes."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import cattrs

from mage_core.errors import UserError
from mage_core.generation import Response
from mage_core.trajectory import MetaEpisode, Turn

FORMAT = 1

_CONVERTER = cattrs.Converter(detailed_validation=False)
# Checking every token id would take most of the time.
_CONVERTER.register_structure_hook_func(
    lambda type_: type_ == tuple[int, ...], lambda ids, _: tuple(ids)
)


def credit_of(turn: Turn) -> dict[str, float]:
    return {"score": turn.score, "return": turn.return_, "advantage": turn.advantage}


def to_line(episode: MetaEpisode) -> str:
    record = {
        "format": FORMAT,
        "group": episode.group,
        "opponent": episode.opponent,
        "outcomes": episode.outcomes,
        "forgotten": episode.forgotten,
        "failure": episode.failure,
        "turns": [_turn_record(turn) for turn in episode.turns],
    }
    return json.dumps(record, separators=(",", ":"), default=_fields) + "\n"


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in attrs.fields(type(value))}


def _turn_record(turn: Turn) -> dict[str, Any]:
    kept = ("attempt", "kind", "anchor", "reward", "penalty", "observation", "answer", "invalid")
    played = {key: getattr(turn, key) for key in kept}
    return played | credit_of(turn) | _fields(turn.response)


def from_record(record: dict[str, Any]) -> MetaEpisode:
    """Reads back all that `to_line` wrote."""
    turns = [turn | {"return_": turn["return"], "response": turn} for turn in record["turns"]]
    return _CONVERTER.structure(record | {"turns": turns}, MetaEpisode)


def response_from(record: dict[str, Any]) -> Response:
    return _CONVERTER.structure(record, Response)


def read(path: Path) -> Iterator[tuple[dict[str, Any], MetaEpisode]]:
    """Yields each line as it stands, and as a meta-episode with just what credit needs."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise UserError(f"can't read {path} as UTF-8 text: {error}") from error
    if not any(map(str.strip, lines)):
        raise UserError(f"{path} is empty")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            yield record, _episode(record)
        except KeyError as error:
            raise UserError(f"{path}, line {number}: the key {error} is missing") from error
        except json.JSONDecodeError as error:
            place = f"{path}, line {number}, column {error.colno}"
            raise UserError(f"{place}: {error.msg}. Each line must be one JSON object.") from error
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}") from error


def _episode(record: Any) -> MetaEpisode:
    if not isinstance(record, dict) or not isinstance(record["turns"], list):
        raise ValueError("expected an object with a list of turns")
    if record.get("format", FORMAT) != FORMAT:
        raise ValueError(f"this version reads format {FORMAT}, not {record['format']!r}")
    turns = tuple(_turn(turn) for turn in record["turns"])
    attempts = [turn.attempt for turn in turns]
    if attempts != sorted(attempts):
        raise ValueError("the turns are not in the order of their attempts")
    opponent = _name(record["opponent"])
    return MetaEpisode(group=str(record["group"]), opponent=opponent, turns=turns)


def _turn(record: Any) -> Turn:
    if not isinstance(record, dict):
        raise ValueError(f"a turn must be an object, not {record!r}")
    if record["kind"] not in ("play", "reflect"):
        raise ValueError(f"'kind' must be play or reflect, not {record['kind']!r}")
    attempt = _number(record, "attempt")
    if attempt < 0 or attempt % 1:
        raise ValueError(f"'attempt' must be a whole number from 0, not {attempt}")
    return Turn(
        attempt=int(attempt),
        kind=record["kind"],
        anchor=_name(record["anchor"]),
        reward=_number(record, "reward"),
        penalty=_number(record, "penalty"),
    )


def _number(record: dict[str, Any], key: str) -> float:
    value = record[key]
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{key!r} must be a finite number, not {value!r}")
    return float(value)


def _name(value: Any) -> str | None:
    return None if value is None else str(value)
