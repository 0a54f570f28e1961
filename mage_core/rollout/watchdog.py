"""Ends a call into an environment or an opponent that doesn't return, in this very process."""

import asyncio
import contextlib
import signal
import threading
import types
from collections.abc import Callable, Coroutine, Generator, Iterator
from typing import Any, TypeVar

from mage_core.rollout.guard import overdue

T = TypeVar("T")
TICKS = 10


class _Alarm(BaseException):
    """No `Exception`, so that the code that hangs doesn't swallow it."""


class Watchdog:
    """An alarm signal stops code that blocks, and a timer code that waits.

    Both count ticks, so that time in which something else holds up the loop hardly counts.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ticks: int | None = None
        """For which the watched code has been running without a break, if it is running."""

    @contextlib.contextmanager
    def on_duty(self) -> Iterator[None]:
        main = threading.current_thread() is threading.main_thread()
        if not (main and hasattr(signal, "setitimer")) or any(signal.getitimer(signal.ITIMER_REAL)):
            yield  # There are no alarms here, or the host program has its own.
            return
        before = signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, self._seconds / TICKS, self._seconds / TICKS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    async def watch(self, call: Coroutine[Any, Any, T], patient: bool = False) -> T:
        """With `patient`, the call may wait for as long as it likes, as for an engine."""
        try:
            awaited = self._resume(call.send, None)
        except StopIteration as stop:
            result: T = stop.value
            return result
        timer: asyncio.TimerHandle | None = None

        def tick(left: int) -> None:
            nonlocal timer
            if left:
                timer = asyncio.get_running_loop().call_later(self._seconds / TICKS, tick, left - 1)
            else:
                limit.reschedule(0)

        try:
            async with asyncio.timeout(None) as limit:
                if not patient:
                    tick(TICKS)
                return await self._rest_of(call, awaited)
        except TimeoutError:
            if limit.expired():
                raise overdue(self._seconds) from None
            raise
        finally:
            if timer:
                timer.cancel()

    @types.coroutine
    def _rest_of(self, call: Coroutine[Any, Any, T], awaited: Any) -> Generator[Any, Any, T]:
        resume: Callable[[Any], Any]
        while True:
            try:
                resume, value = call.send, (yield awaited)
            except BaseException as error:
                resume, value = call.throw, error
            try:
                awaited = self._resume(resume, value)
            except StopIteration as stop:
                result: T = stop.value
                return result

    def _resume(self, resume: Callable[[Any], Any], value: Any) -> Any:
        """Runs the call until it next waits."""
        try:
            self._ticks = 0
            return resume(value)
        except _Alarm:
            raise overdue(self._seconds) from None
        finally:
            self._ticks = None

    def _tick(self, number: int, frame: object) -> None:
        if self._ticks is not None:
            self._ticks += 1
            if self._ticks > TICKS:
                raise _Alarm
