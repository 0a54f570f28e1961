"""Finds the games in a folder that `alfworld-download` has filled."""

import functools
import json
import os
from pathlib import Path

from mage_core import UserError

GAME_FILE = "game.tw-pddl"
TASK_TYPES = {
    "pick_and_place_simple": "pick",
    "look_at_obj_in_light": "look",
    "pick_clean_then_place_in_recep": "clean",
    "pick_heat_then_place_in_recep": "heat",
    "pick_cool_then_place_in_recep": "cool",
    "pick_two_obj_and_place": "pick-two",
}


def games_folder(data: Path | None) -> Path:
    # `alfworld-download` has the same default.
    folder = data or Path(os.environ.get("ALFWORLD_DATA") or "~/.cache/alfworld").expanduser()
    if not (folder / "json_2.1.1").is_dir():
        raise UserError(
            f"ALFWorld's games are not in {folder}. Get them with `pip install alfworld` and "
            "`alfworld-download` (github.com/alfworld/alfworld). Then set ALFWORLD_DATA or "
            "environment.data to the folder that holds json_2.1.1."
        )
    return folder.resolve() / "json_2.1.1"


def task_type(task: str) -> str | None:
    """A task is `split/task/trial`, and its middle part starts with the type."""
    return TASK_TYPES.get(Path(task).parent.name.partition("-")[0])


def task_thing(task: str) -> str:
    """The kind of thing that is to be carried, which follows the type."""
    return Path(task).parent.name.partition("-")[2].partition("-")[0].lower()


@functools.cache
def solvable_tasks(folder: Path, split: str) -> tuple[str, ...]:
    """The games that ALFWorld's own loader keeps."""
    if not (folder / split).is_dir():
        splits = ", ".join(sorted(path.name for path in folder.iterdir() if path.is_dir()))
        raise UserError(f"{folder} has no split {split!r}. It has: {splits}.")
    games = {
        p.parent.relative_to(folder).as_posix(): p for p in folder.glob(f"{split}/*/*/{GAME_FILE}")
    }
    return tuple(
        task
        for task in sorted(games)
        if task_type(task)
        and "movable" not in task
        and "Sliced" not in task
        and _solvable(games[task])
    )


def _solvable(game: Path) -> bool:
    try:
        return bool(json.loads(game.read_bytes()).get("solvable"))
    except ValueError as error:
        raise UserError(f"{game} is damaged, so download it again: {error}") from error
