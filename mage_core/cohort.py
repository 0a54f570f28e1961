"""Runs coroutines together, and tells an engine when none of them can still join its batch.

A batch's make-up changes the numerics. An engine that waits for that moment sees the same batches
on every run, however long each environment takes.
"""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class _Cohort:
    def __init__(self, size: int) -> None:
        self.busy = size
        self.changed = asyncio.Event()

    def add(self, count: int) -> None:
        self.busy += count
        self.changed.set()


_COHORT: contextvars.ContextVar[_Cohort] = contextvars.ContextVar("cohort")


def run_together(jobs: Sequence[Callable[[], Coroutine[Any, Any, T]]]) -> list[T]:
    """Returns the jobs' results in order, or raises the first error."""

    async def member(job: Callable[[], Coroutine[Any, Any, T]]) -> T:
        result = await job()
        _COHORT.get().add(-1)
        return result

    async def everyone() -> list[T]:
        _COHORT.set(_Cohort(len(jobs)))
        members = [asyncio.create_task(member(job)) for job in jobs]
        try:
            return await asyncio.gather(*members)
        except Exception:
            # They go before the engines' own tasks do, whose connections they may be using.
            for task in members:
                task.cancel()
            await asyncio.wait(members)
            raise

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's thread already has a loop, which can't be entered again.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, everyone()).result()
    return asyncio.run(everyone())


async def parked(answer: "asyncio.Future[T]") -> T:
    """Waits for an engine's answer, and meanwhile doesn't hold that engine up."""
    cohort = _COHORT.get(_Cohort(1))
    cohort.add(-1)
    try:
        return await answer
    finally:
        cohort.add(1)


async def settled() -> None:
    """Returns when every job has finished or is parked."""
    await asyncio.sleep(0)  # Jobs that were just answered go first.
    cohort = _COHORT.get(None)
    while cohort and cohort.busy > 0:
        cohort.changed.clear()
        await cohort.changed.wait()
