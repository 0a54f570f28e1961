"""The rules of Sokoban. A cell is a number: its row times the room's width, plus its column."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import attrs

T = TypeVar("T")

SMALL = 60_000
"""A room with at most this many positions is solved exactly."""


class Position(NamedTuple):
    player: int
    boxes: frozenset[int]


def distances(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> dict[T, int]:
    """Breadth-first search: all that can be reached, nearest first."""
    found = dict.fromkeys(starts, 0)
    queue = list(found)
    for node in queue:
        for other in following(node):
            if other not in found:
                found[other] = found[node] + 1
                queue.append(other)
    return found


@attrs.frozen(cache_hash=True)
class Room:
    width: int
    height: int
    floor: frozenset[int]
    """The cells that the player could reach if there were no boxes. None is on the rim."""
    targets: frozenset[int]

    @property
    def moves(self) -> dict[str, int]:
        return {"up": -self.width, "down": self.width, "left": -1, "right": 1}

    @property
    def is_small(self) -> bool:
        return math.comb(len(self.floor), len(self.targets)) * len(self.floor) <= SMALL

    def moved(self, position: Position, move: str) -> Position:
        step = self.moves[move]
        ahead, boxes = position.player + step, position.boxes
        if ahead in boxes and self._is_free(ahead + step, boxes):
            return Position(ahead, boxes - {ahead} | {ahead + step})
        return Position(ahead, boxes) if self._is_free(ahead, boxes) else position

    def before(self, position: Position) -> Iterator[Position]:
        """The positions from which one move leads here."""
        player, boxes = position
        for step in self.moves.values():
            if self._is_free(player - step, boxes):
                yield Position(player - step, boxes)
                if player + step in boxes:
                    yield Position(player - step, boxes - {player + step} | {player})

    def is_hopeless(self, position: Position) -> bool:
        """Exact in a small room. A large one may be hopeless without this seeing it."""
        if self.is_small:
            return position not in solutions(self)
        reachable = pushes(self)
        return any(
            box not in reachable or self._is_jammed(box, position.boxes)
            for box in position.boxes - self.targets
        )

    def drawn(self, position: Position) -> str:
        def symbol(cell: int) -> str:
            if cell not in self.floor:
                return "#"
            plain, on_target = (
                "@+" if cell == position.player else "$*" if cell in position.boxes else "_."
            )
            return on_target if cell in self.targets else plain

        cells = "".join(map(symbol, range(self.width * self.height)))
        return "\n".join(cells[n : n + self.width] for n in range(0, len(cells), self.width))

    def sight(self, position: Position, behind: int | None) -> str:
        """The cells between the player and the wall, in each direction that has any."""

        def word(cell: int) -> str:
            plain, on_target = ("box", "done") if cell in position.boxes else ("floor", "target")
            return on_target if cell in self.targets else plain

        def ahead(step: int) -> list[str]:
            cells = itertools.count(position.player + step, step)
            seen = [*itertools.takewhile(self.floor.__contains__, cells)]
            return ["back"] if seen[:1] == [behind] else [*map(word, seen)]

        lines = ([*words, move] for move, step in self.moves.items() if (words := ahead(step)))
        return ", ".join(map(" ".join, lines))

    def _is_free(self, cell: int, boxes: frozenset[int]) -> bool:
        return cell in self.floor and cell not in boxes

    def _is_jammed(self, box: int, boxes: frozenset[int]) -> bool:
        """Nothing can leave a square of four boxes and walls."""
        return any(
            not any(self._is_free(box + offset, boxes) for offset in (across, down, across + down))
            for across in (-1, 1)
            for down in (-self.width, self.width)
        )


class Level(NamedTuple):
    room: Room
    start: Position


@functools.lru_cache(256)
def solutions(room: Room) -> dict[Position, int]:
    """Every position that can be solved, with the fewest moves that do it."""
    solved = [Position(cell, room.targets) for cell in sorted(room.floor - room.targets)]
    return distances(solved, room.before)


@functools.lru_cache(256)
def pushes(room: Room) -> dict[int, int]:
    """The fewest pushes that bring a lone box to a target, from each cell where any do."""

    def pulled(box: int) -> list[int]:
        return [box + s for s in room.moves.values() if {box + s, box + 2 * s} <= room.floor]

    return distances(sorted(room.targets), pulled)
