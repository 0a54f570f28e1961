"""Makes rooms by playing backwards from the solved position, so every one has a solution."""

import functools
import itertools
import random
import zlib
from collections.abc import Iterator

from mage_core import UserError, numbered_tasks
from mage_plugin_sokoban.room import Level, Position, Room, distances, pushes, solutions

TRIES = 2000
PAPER_MAX_MOVES = 21
TEST_ONE_IN = 4


@functools.lru_cache(1024)
def generated(task: int, size: int, boxes: int, min_moves: int, max_moves: int | None) -> Level:
    rng = random.Random(task)
    for _ in range(TRIES):
        room = _dug(size, boxes, rng)
        starts = _searched if room.is_small else _pulled
        for start in itertools.islice(starts(room, min_moves, max_moves, rng), 20):
            if _is_for_tests(room, start) == (task in numbered_tasks("test")):
                return Level(room, start)
    raise UserError(
        f"found no {size} by {size} room with {boxes} boxes and a solution of the wanted length. "
        "Raise environment.size or max_moves, or lower boxes or min_moves."
    )


def _dug(size: int, boxes: int, rng: random.Random) -> Room:
    """A random walk clears most of the inside."""
    inside = {row * size + column for row in range(1, size - 1) for column in range(1, size - 1)}
    wanted = min(len(inside), max(round(len(inside) * rng.uniform(0.65, 0.95)), 3 * boxes + 2))
    cell = rng.choice(sorted(inside))
    floor = {cell}
    while len(floor) < wanted:
        if (ahead := cell + rng.choice((-size, size, -1, 1))) in inside:
            floor.add(cell := ahead)
    return Room(size, size, frozenset(floor), frozenset(rng.sample(sorted(floor), boxes)))


def _searched(room: Room, least: int, most: int | None, rng: random.Random) -> Iterator[Position]:
    most = most or max(least, PAPER_MAX_MOVES)
    fitting = [
        position
        for position, moves in solutions(room).items()
        if least <= moves <= most and not position.boxes & room.targets
    ]
    yield from rng.sample(fitting, min(len(fitting), 20))


def _pulled(room: Room, least: int, most: int | None, rng: random.Random) -> Iterator[Position]:
    """Drags boxes about. The moves made bound the solution above, and lone pushes below."""
    position = Position(rng.choice(sorted(room.floor - room.targets)), room.targets)
    moves = 0
    for _ in range(4 * len(room.targets) + least):
        boxes, steps = position.boxes, room.moves.values()
        free = room.floor - boxes
        walks = _walks(room, position)
        pulls = [
            (b, s) for b in sorted(boxes) for s in steps if b + s in walks and b + 2 * s in free
        ]
        if not pulls:
            return
        box, step = rng.choice([pull for pull in pulls if pull[0] in room.targets] or pulls)
        moves += walks[box + step] + 1
        position = Position(box + 2 * step, boxes - {box} | {box + step})
        if most and moves > most:
            return
        scattered = 4 * len(position.boxes & room.targets) < len(boxes)
        if scattered and sum(pushes(room)[box] for box in position.boxes) >= least:
            yield position


def _walks(room: Room, position: Position) -> dict[int, int]:
    """The moves to each cell that the player can reach without pushing."""
    free, steps = room.floor - position.boxes, room.moves.values()
    return distances([position.player], lambda cell: [cell + s for s in steps if cell + s in free])


def _is_for_tests(room: Room, start: Position) -> bool:
    """The same for a room turned or mirrored, and wherever the player stands."""
    rows = room.drawn(Position(-1, start.boxes)).split("\n")
    forms = []
    for _ in range(4):
        rows = ["".join(column) for column in zip(*reversed(rows), strict=True)]
        forms += ["".join(rows), "".join(reversed(rows))]
    return zlib.crc32(min(forms).encode()) % TEST_ONE_IN == 0
