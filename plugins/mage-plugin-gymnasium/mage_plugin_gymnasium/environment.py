"""Finds the environment's class, and makes one for each attempt."""

import functools
import pkgutil
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import ge, matches_re

from mage_core import UserError, numbered_tasks, task_number
from mage_plugin_gymnasium.session import Session


@attrs.frozen
class Gymnasium:
    """A text environment with Gymnasium's `reset` and `step`, by its import path."""

    needs_trust: ClassVar[bool] = True

    entry_point: str = attrs.field(validator=matches_re(r"[\w.]+:[\w.]+"))
    """A class or a function that makes one, as `module:name`."""
    arguments: dict[str, Any] = attrs.field(factory=dict, hash=False)
    """What it is called with."""
    folder: Path | None = None
    """Where else to look for the module. By default, the working directory."""
    rules: str = "Earn as much reward as you can."
    """Opens every prompt."""
    max_turns: int = attrs.field(default=20, validator=ge(1))
    """In an attempt, invalid ones included."""
    success: Literal["reward", "none"] = "reward"
    """Where `info` doesn't say: `reward` takes an end that pays above 0 for a success."""

    def tasks(self, split: str) -> range:
        # A wrong path or argument should fail before a model is loaded.
        try:
            self.start("0", random.Random(0)).close()
        except UserError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise UserError(f"environment: can't start {self.entry_point}: {cause}") from error
        return numbered_tasks(split)

    def start(self, task: str, rng: random.Random) -> Session:
        made = _maker(self.entry_point, self.folder or Path.cwd())(**self.arguments)
        return Session(made, task_number(task), self.success == "reward")


@functools.cache
def _maker(entry_point: str, folder: Path) -> Callable[..., Any]:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    maker: Callable[..., Any] = pkgutil.resolve_name(entry_point)
    return maker
