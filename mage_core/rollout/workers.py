"""Plays games in worker processes, whose crash costs only the meta-episode that caused it."""

import asyncio
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import attrs

from mage_core.config.schema import Config
from mage_core.errors import TrainingError, UserError
from mage_core.game import Observation
from mage_core.rollout.guard import BrokenGameError, GuardedTable, cause_of, overdue
from mage_core.rollout.table import Assignment, Table


@attrs.define(eq=False)
class _Remote:
    """All that it takes to set a table up again, in another process."""

    number: int
    assignment: Assignment
    calls: list[tuple[str, Any]] = attrs.Factory(list)


class Workers:
    def __init__(self, config: Config) -> None:
        self._all = [_Worker(config) for _ in range(config.rollout.workers)]
        self._numbers = itertools.count()
        weakref.finalize(self, _stop, self._all)

    def table(self, assignment: Assignment) -> GuardedTable:
        remote = _Remote(next(self._numbers), assignment)
        worker = self._all[remote.number % len(self._all)]

        async def call(method: str, argument: Any) -> Observation:
            remote.calls.append((method, argument))
            return await asyncio.wrap_future(worker.queue.submit(worker.ask, remote))

        return GuardedTable(call)

    def clear(self) -> None:
        """Lets go of the tables of a rollout that is over."""
        for worker in self._all:
            worker.clear()

    def stop(self) -> None:
        _stop(self._all)


def _stop(workers: list["_Worker"]) -> None:
    for worker in workers:
        worker.stop()


class _Worker:
    """Takes one call at a time, so that it is clear which one killed it."""

    def __init__(self, config: Config) -> None:
        self.queue = ThreadPoolExecutor(1)
        self._config = config
        self._process: Any = None
        self._tables: set[int] = set()

    def ask(self, remote: _Remote) -> Observation:
        if self._process is None:
            self._start()
        known, seconds = remote.number in self._tables, self._config.rollout.timeout
        # A table that died with another's crash is played up to here again.
        calls = remote.calls[-1:] if known else remote.calls
        fresh = not self._tables
        self._tables.add(remote.number)
        try:
            self._pipe.send((remote.number, None if known else remote.assignment, calls, fresh))
            if not self._pipe.poll(seconds * len(calls)):
                self.stop()
                raise overdue(seconds)
            answer: Observation | str = self._pipe.recv()
        except (EOFError, OSError):
            raise BrokenGameError(f"its worker process died (status {self.stop()})") from None
        if isinstance(answer, str):
            raise BrokenGameError(answer)
        return answer

    def clear(self) -> None:
        self._tables.clear()

    def stop(self) -> int | None:
        process, self._process = self._process, None
        self.clear()
        if process is None:
            return None
        process.kill()
        process.join()
        return int(process.exitcode)

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        try:
            config = pickle.dumps(self._config)
        except Exception as error:
            raise TrainingError(f"rollout.workers needs components that pickle: {error}") from error
        process = context.Process(
            target=_serve, args=(theirs, self._config.plugins, config), daemon=True
        )
        process.start()
        theirs.close()
        self._process = process
        try:
            self._pipe.recv()
        except EOFError:
            self.stop()
            raise TrainingError(
                "a worker process could not start. A script that sets rollout.workers must do its "
                'work under `if __name__ == "__main__":`.'
            ) from None


def _serve(pipe: Connection, plugins: tuple[str, ...], pickled: bytes) -> None:
    from mage_core.registry import Registry

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    registry = Registry()
    for path in plugins:
        registry.add_file(Path(path))
    config: Config = pickle.loads(pickled)
    tables: dict[int, Table] = {}
    pipe.send("ready")
    with asyncio.Runner() as runner:
        for number, assignment, calls, fresh in _received(pipe):
            if fresh:
                tables.clear()
            if assignment:
                tables[number] = Table(config, _no_engine, assignment)
            try:
                pipe.send([runner.run(getattr(tables[number], m)(x)) for m, x in calls][-1])
            except (Exception, SystemExit) as error:
                pipe.send(cause_of(error))


def _received(pipe: Connection) -> Iterator[Any]:
    while True:
        try:
            yield pipe.recv()
        except EOFError:
            return


def _leave_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)


def _no_engine(engine: object = None, model: object = None) -> NoReturn:
    raise UserError("an opponent must ask for its engine in `start`, or else rollout.workers be 0")
