"""Sokoban as an environment."""

import functools
import itertools
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs
from attrs.validators import ge, le, optional

from mage_core import Observation, UserError, numbered_tasks, task_number
from mage_plugin_sokoban.generator import generated
from mage_plugin_sokoban.levels import read_levels
from mage_plugin_sokoban.room import Level, Position, Room

MOVES = ("up", "down", "left", "right")
SPELLINGS = {spelling: move for move in MOVES for spelling in (move, move[0])}
REMARKS = tuple(f"start with {move}" for move in MOVES)
MOVE_COST, BOX_REWARD, SOLVED_REWARD = 0.1, 1.0, 10.0
TEST_ONE_IN = 5
LEGENDS = {
    "board": "# is a wall, _ floor, @ you, $ a box, . a target, * a box on a target and + you on a "
    "target.",
    "sight": "You see each way as far as the wall. A box on a target is done.",
}


@attrs.frozen
class Sokoban:
    """Push every box onto a target, in generated rooms or those of a level file."""

    levels: Path | None = None
    """A level file, in place of generated rooms."""
    size: int = attrs.field(default=6, validator=[ge(5), le(64)])
    """Of a generated room, with its outer wall."""
    boxes: int = attrs.field(default=2, validator=ge(1))
    """In a generated room."""
    min_moves: int = attrs.field(default=5, validator=ge(1))
    """Of a generated room's shortest solution."""
    max_moves: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Bounds the shortest solution: by default 21 in a small room, and none in a large one."""
    moves_per_turn: int = attrs.field(default=3, validator=[ge(1), le(5)])
    """The most that one action holds."""
    max_turns: int = attrs.field(default=7, validator=ge(1))
    """Raise it for large rooms and level files."""
    show: Literal["board", "sight"] = "board"
    """`sight` tells in words only what lies in line with the player, for small models."""

    @property
    def rules(self) -> str:
        return f"Sokoban. Push every box onto a target. You can't pull. {LEGENDS[self.show]}"

    def __attrs_post_init__(self) -> None:
        if 2 * self.boxes >= (self.size - 2) ** 2:
            raise ValueError(f"{self.boxes} boxes don't fit a room of size {self.size}")
        if self.max_moves is not None and self.max_moves < self.min_moves:
            raise ValueError("'max_moves' must be at least 'min_moves'")

    def tasks(self, split: str) -> Sequence[int]:
        if self.levels is None:
            self._level(0)  # Options that allow no room should fail before a model is loaded.
            return numbered_tasks(split)
        everything = range(len(self._file))
        test = everything[::TEST_ONE_IN]
        splits = {
            "all": everything,
            "test": test,
            "train": [n for n in everything if n not in test],
        }
        if split not in splits:
            raise UserError(f"a level file has the splits train, test and all, but no {split!r}")
        return splits[split]

    def start(self, task: str, rng: random.Random) -> "Puzzle":
        return Puzzle(*self._level(task_number(task)), self.moves_per_turn, self.show)

    @functools.cached_property
    def _file(self) -> list[Level]:
        return read_levels(self.levels) if self.levels else []

    def _level(self, number: int) -> Level:
        if self.levels is None:
            return generated(number, self.size, self.boxes, self.min_moves, self.max_moves)
        if number >= len(self._file):
            raise UserError(f"{self.levels} has levels 0 to {len(self._file) - 1}, but no {number}")
        return self._file[number]


@attrs.define
class Puzzle:
    room: Room
    position: Position
    moves_per_turn: int
    show: str
    reward: float = 0.0
    refused: bool = False
    behind: int | None = None
    """The cell that the player last left."""

    @property
    def solved(self) -> bool:
        return self.position.boxes == self.room.targets

    @property
    def over(self) -> bool:
        return self.solved or self.room.is_hopeless(self.position)

    def observe(self) -> Observation:
        board, over = self.room.drawn(self.position), self.over
        verdict = "Solved" if self.solved else "No solution is left" if over else "Your moves"
        view = board if self.show == "board" else self.room.sight(self.position, self.behind)
        return Observation(
            view,
            () if over else _actions(self.moves_per_turn),
            anchor=board,
            reward=self.reward,
            done=over,
            success=self.solved,
            invalid=self.refused,
            remarks=REMARKS,
            brief="That is not a list of moves.\n" * self.refused + f"{view}\n{verdict}",
            form=f"1 to {self.moves_per_turn} of up, down, left and right, with commas between",
        )

    def step(self, action: str) -> None:
        words = re.findall(r"[^\s,;|]+", action.lower())
        self.refused = not 0 < len(words) <= self.moves_per_turn or not set(words) <= set(SPELLINGS)
        placed, moves = len(self.position.boxes & self.room.targets), 0
        for word in () if self.refused else words:
            cell = self.position.player
            self.position, moves = self.room.moved(self.position, SPELLINGS[word]), moves + 1
            self.behind = self.behind if self.position.player == cell else cell
            if self.over:
                break
        gained = len(self.position.boxes & self.room.targets) - placed
        self.reward = round(
            BOX_REWARD * gained + SOLVED_REWARD * self.solved - MOVE_COST * moves, 9
        )


@functools.cache
def _actions(most: int) -> tuple[str, ...]:
    lengths = range(1, most + 1)
    return tuple(", ".join(moves) for n in lengths for moves in itertools.product(MOVES, repeat=n))
