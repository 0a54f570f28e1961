"""Reads level files: .xsb, .sok and Boxoban's."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from mage_core import UserError
from mage_plugin_sokoban.room import Level, Position, Room, distances

MAX_SIDE = 255
SYMBOLS = "#@+$*. "
SYNONYMS = str.maketrans("pPbB-_\xa0", "@+$*   ")
PACKED = re.compile(r"(\d+)(\D)")

Rows = list[tuple[int, str]]
"""A level's rows, each with its line number."""


class _BrokenLevelError(Exception):
    pass


def read_levels(path: Path) -> list[Level]:
    try:
        # Only titles and comments can be anything but ASCII.
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise UserError(f"environment.levels: can't read {path}: {error.strerror}") from error
    try:
        levels = [_level(rows) for rows in _boards(text)]
    except _BrokenLevelError as error:
        raise UserError(f"{path}, line {error.args[0]}: {error.args[1]}") from error
    if not levels:
        raise UserError(f"{path} holds no Sokoban level, or is not saved as UTF-8 or ASCII")
    return levels


def _boards(text: str) -> Iterator[Rows]:
    for is_board, lines in itertools.groupby(_uncommented(text), lambda line: _is_row(line[1])):
        if is_board:
            rows = [(number, row) for number, line in lines for row in _unpacked(line)]
            # Walls alone are a ruler, and words between walls are a banner.
            if len(rows) > 2 or any(re.fullmatch(r"[#@+$*. ]*[@+$][#@+$*. ]*", r) for _, r in rows):
                yield rows


def _uncommented(text: str) -> Iterator[tuple[int, str]]:
    # A .sok comment of several lines may quote a board.
    block = r"(?im)^comment:[ \t]*\n(?:(?!comment).*\n)*+comment[-_]end.*"
    text = re.sub(block, lambda found: "\n" * found[0].count("\n"), text)
    for number, line in enumerate(text.split("\n"), 1):
        yield number, line.partition(";")[0].rstrip()


def _is_row(line: str) -> bool:
    """A line between walls counts even with a wrong symbol, so that the fault is reported."""
    walled = re.fullmatch(r"[-_\s]*#.*#[-_]*", line) and not re.search(r"[^\W\d_pPbB]{2}", line)
    plain = re.fullmatch(r"[-_\s\d|#@+$*.pPbB]+", line) and not line[-1].isdigit()
    return bool(walled or (plain and re.search(r"#|^[-_ ]*\*[-_ *]*$", line)))


def _unpacked(line: str) -> list[str]:
    """Undoes the run lengths of .sok files, such as `4#|#@$.#`."""
    spelled = PACKED.sub(lambda run: run[2] * min(int(run[1][:4]), MAX_SIDE + 1), line)
    return spelled.translate(SYNONYMS).rstrip("|").split("|")


def _level(rows: Rows) -> Level:
    first, height, width = rows[0][0], len(rows), max(len(row.rstrip()) for _, row in rows)
    if max(height, width) > MAX_SIDE:
        raise _BrokenLevelError(first, f"the level is larger than {MAX_SIDE} by {MAX_SIDE}")
    for number, row in rows:
        if wrong := row.strip(SYMBOLS):
            raise _BrokenLevelError(number, f"{wrong[0]!r} is no Sokoban symbol")
    cells = "".join(row.rstrip().ljust(width) for _, row in rows)

    def holding(symbols: str) -> frozenset[int]:
        return frozenset(cell for cell, symbol in enumerate(cells) if symbol in symbols)

    def around(cell: int) -> list[int]:
        row, column = divmod(cell, width)
        if row in (0, height - 1) or column in (0, width - 1):
            raise _BrokenLevelError(rows[row][0], "the wall has a gap, so the player can leave")
        return [cell + step for step in (-width, width, -1, 1) if cells[cell + step] != "#"]

    players, boxes, targets = holding("@+"), holding("$*"), holding(".+*")
    if len(players) != 1:
        raise _BrokenLevelError(first, f"the level has {len(players)} players, but needs 1")
    if len(boxes) != len(targets) or not boxes:
        raise _BrokenLevelError(
            first, f"the level has {len(boxes)} boxes and {len(targets)} targets"
        )
    floor = frozenset(distances(players, around))
    if walled_off := (boxes ^ targets) - floor:
        line = rows[min(walled_off) // width][0]
        raise _BrokenLevelError(line, "a box or a target is walled off from the player")
    # Boxes on targets outside the wall are ornaments.
    return Level(Room(width, height, floor, targets & floor), Position(min(players), boxes & floor))
