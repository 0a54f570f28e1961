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
    """An alarm signal stops code that blocks, and a timer code that waits."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._alarms = False

    @contextlib.contextmanager
    def on_duty(self) -> Iterator[None]:
        main = threading.current_thread() is threading.main_thread()
        if not (main and hasattr(signal, "setitimer")) or any(signal.getitimer(signal.ITIMER_REAL)):
            yield  # There are no alarms here, or the host program has its own.
            return
        before, self._alarms = signal.signal(signal.SIGALRM, _ring), True
        try:
            yield
        finally:
            self._alarms = False
            signal.signal(signal.SIGALRM, before)

    async def watch(self, call: Coroutine[Any, Any, T], patient: bool = False) -> T:
        """With `patient`, the call may wait for as long as it likes, as for an engine."""
        timer: asyncio.TimerHandle | None = None

        def tick(left: int = TICKS) -> None:
            # Counted in ticks, so that time in which others block the loop hardly counts.
            nonlocal timer
            if left:
                later = asyncio.get_running_loop().call_later
                timer = later(self._seconds / TICKS, tick, left - 1)
            else:
                limit.reschedule(0)

        try:
            async with asyncio.timeout(None) as limit:
                return await self._stepped(call, lambda: None if patient or timer else tick())
        except (_Alarm, TimeoutError) as error:
            if isinstance(error, _Alarm) or limit.expired():
                raise overdue(self._seconds) from None
            raise
        finally:
            if timer:
                timer.cancel()

    @types.coroutine
    def _stepped(
        self, call: Coroutine[Any, Any, T], on_wait: Callable[[], object]
    ) -> Generator[Any, Any, T]:
        """Awaits the call, with the alarm set only while its own code runs."""
        resume: Callable[[Any], Any] = call.send
        value = None
        while True:
            try:
                self._set(self._seconds)
                awaited = resume(value)
            except StopIteration as stop:
                result: T = stop.value
                return result
            finally:
                self._set(0)
            on_wait()
            try:
                resume, value = call.send, (yield awaited)
            except BaseException as error:
                resume, value = call.throw, error

    def _set(self, seconds: float) -> None:
        if self._alarms and threading.current_thread() is threading.main_thread():
            signal.setitimer(signal.ITIMER_REAL, seconds)


def _ring(number: int, frame: object) -> None:
    raise _Alarm
