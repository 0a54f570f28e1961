"""Sets up each meta-episode's table, in this process or in a worker."""

import contextlib
from collections.abc import Iterator
from typing import cast

from mage_core.config.schema import Config
from mage_core.protocols import EngineSource, Environment, Generator, Setting
from mage_core.rollout.engines import Random
from mage_core.rollout.guard import BrokenGameError, GuardedTable, cause_of
from mage_core.rollout.opponents import started
from mage_core.rollout.table import Assignment, Table
from mage_core.rollout.watchdog import Watchdog


class Host:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._watchdog = Watchdog(config.rollout.timeout)
        self._engineless: set[str] = set()
        self._workers = None
        if config.rollout.workers:
            from mage_core.rollout.workers import Workers

            self._workers = Workers(config)

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        """Around each rollout."""
        try:
            with self._watchdog.on_duty():
                yield
        except BaseException:
            if self._workers:
                self._workers.stop()
            raise
        if self._workers:
            self._workers.clear()

    async def interview(self, assignment: Assignment) -> None:
        """Finds out whether its opponent needs an engine, which keeps it in this process."""
        member, asked = assignment.opponent, []
        assert member

        def stand_in(engine: object = None, model: object = None) -> Generator:
            asked.append(engine)
            return Random()

        environment = cast(Environment, self._config.environment)
        setting = Setting(environment, assignment.shared.rng(), stand_in, self._config)
        try:
            await self._watchdog.watch(started(member.opponent, setting))
        except Exception as error:
            raise BrokenGameError(cause_of(error)) from error
        if not asked:
            self._engineless.add(member.label)

    def table(self, assignment: Assignment, engines: EngineSource) -> GuardedTable:
        engineless = assignment.opponent is None or assignment.opponent.label in self._engineless
        if self._workers and engineless:
            return self._workers.table(assignment)
        table, watch = Table(self._config, engines, assignment), self._watchdog.watch
        return GuardedTable(
            lambda method, argument: watch(getattr(table, method)(argument), patient=not engineless)
        )
