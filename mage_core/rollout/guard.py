"""Keeps a fault of an environment or an opponent inside its own meta-episode."""

from collections.abc import Awaitable

from mage_core.errors import TrainingError, UserError
from mage_core.game import Observation
from mage_core.rollout.table import Table


class BrokenGameError(Exception):
    """An environment or an opponent raised. The message names the cause."""


def cause_of(error: BaseException) -> str:
    if isinstance(error, UserError | BrokenGameError):
        return str(error)
    return f"{type(error).__name__}: {error}"


class GuardedTable(Table):
    async def start(self, attempt: int) -> Observation:
        return await self._guarded(super().start(attempt))

    async def step(self, action: str) -> Observation:
        return await self._guarded(super().step(action))

    async def give_up(self, lacking: str, earned: float = 0.0) -> Observation:
        return await self._guarded(super().give_up(lacking, earned))

    async def _guarded(self, call: Awaitable[Observation]) -> Observation:
        try:
            return await call
        except (TrainingError, BrokenGameError):
            raise
        except Exception as error:
            raise BrokenGameError(cause_of(error)) from error
