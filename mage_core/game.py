"""What the two sides of a game see."""

from collections.abc import Mapping

import attrs

from mage_core.errors import UserError


@attrs.frozen
class Observation:
    """What the agent sees at the start of an attempt and after each of its actions."""

    text: str
    actions: tuple[str, ...] | None = None
    """The legal actions, each on one line, or None where they can't be listed."""
    anchor: str | None = None
    """Names the state, so that turns taken in it are compared. By default, the turn's number."""
    reward: float = 0.0
    """Earned since the previous observation."""
    done: bool = False
    success: bool | None = False
    """None in a game that has only rewards."""
    invalid: bool = False
    """The last action was refused and changed nothing, which `text` should say."""
    remarks: tuple[str, ...] | None = None
    """What a reflection on this attempt may say when the model acts among legal choices."""

    goal: str = ""
    """The task in words. It stays in the prompt when old observations go."""
    brief: str | None = None
    """What prompts show in place of `text`, for instance without the goal."""
    form: str | None = None
    """Describes the actions in place of listing them. `...` marks a blank, as in `search[...]`."""

    category: str | None = None
    """The kind of task, by which results are broken down."""
    winnable: bool | None = None
    """Whether any play can succeed at this task, where that is known. Gives results a ceiling."""
    measures: Mapping[str, float] = attrs.Factory(dict)
    """Further figures about the attempt so far. Results give the means of the last ones."""
    draw: bool | None = None
    """By default, a game against an opponent is drawn if it ends with no success and no reward."""

    @property
    def shown(self) -> str:
        return self.text if self.brief is None else self.brief


@attrs.frozen(kw_only=True)
class GameView:
    """The opponent's side of a game."""

    text: str
    to_move: bool
    actions: tuple[str, ...] | None = None
    own_moves: tuple[str, ...] = ()
    agent_moves: tuple[str, ...] = ()
    """Those that the rules have shown to the opponent."""
    reward: float = 0.0
    """Its own, so far in this attempt."""
    remarks: tuple[str, ...] | None = None
    """As in `Observation`, for an opponent that reflects."""
    earlier: tuple["GameView", ...] = ()
    """How each earlier attempt of the meta-episode ended. The rollout fills this in."""


def numbered_tasks(split: str) -> range:
    """Disjoint task numbers, for an environment that generates its tasks."""
    splits = {"test": range(10**6), "train": range(10**6, 10**9)}
    if split not in splits:
        raise UserError(f"this environment has the splits train and test, but no {split!r}")
    return splits[split]


def task_number(task: str) -> int:
    if not task.isdecimal():
        raise UserError(f"this environment's tasks are numbers from 0, but {task!r} is none")
    return int(task)
