"""Turns Ctrl-C and SIGTERM into exceptions, at moments when that does no harm."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any, Self


class Terminated(SystemExit):
    """What SIGTERM raises, as SIGINT raises `KeyboardInterrupt`."""


class Interrupts:
    """Handles both signals while it is entered. A second Ctrl-C is never put off."""

    def __init__(self) -> None:
        self.pending: int | None = None
        self._held = False
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._before[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    @contextlib.contextmanager
    def held(self, held: bool = True) -> Iterator[None]:
        """A signal that comes meanwhile is only noted, as `pending`."""
        before, self._held = self._held, held
        try:
            yield
        finally:
            self._held = before

    def _receive(self, number: int, frame: object) -> None:
        again, self.pending = self.pending == signal.SIGINT == number, number
        if again or not self._held:
            raise exception_for(number)


def exception_for(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else Terminated(128 + number)
