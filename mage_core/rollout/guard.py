"""Keeps a fault of an environment or an opponent inside its own meta-episode."""

from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from mage_core.errors import TrainingError, UserError
from mage_core.game import Observation
from mage_core.interrupts import Terminated


class BrokenGameError(Exception):
    """An environment or an opponent raised, hung or died. The message names the cause."""


@attrs.frozen
class GuardedTable:
    """A `Table`, wherever it runs, whose every fault is a `BrokenGameError`."""

    _call: Callable[[str, Any], Awaitable[Observation]]
    """Takes the name of a method of `Table`, and its argument."""

    def start(self, attempt: int) -> Awaitable[Observation]:
        return self._guarded("start", attempt)

    def step(self, action: str) -> Awaitable[Observation]:
        return self._guarded("step", action)

    def give_up(self, lacking: str) -> Awaitable[Observation]:
        return self._guarded("give_up", lacking)

    async def _guarded(self, method: str, argument: Any) -> Observation:
        try:
            return await self._call(method, argument)
        except (TrainingError, BrokenGameError, Terminated):
            raise
        except (Exception, SystemExit) as error:
            raise BrokenGameError(cause_of(error)) from error


def cause_of(error: BaseException) -> str:
    worded = isinstance(error, UserError | BrokenGameError)
    return str(error) if worded else f"{type(error).__name__}: {error}"


def overdue(seconds: float) -> BrokenGameError:
    return BrokenGameError(f"it gave no answer for {seconds:g} s (rollout.timeout)")
