"""Spreads games over worker processes, and asks for each transition only once."""

import asyncio
import atexit
import contextlib
import functools
import itertools
import json
import subprocess
import sys
import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import attrs

from mage_core import UserError

TRANSITIONS_KEPT = 5000
GAMES_KEPT = 4096
PATIENCE = 120.0


@attrs.frozen
class Scene:
    """A state of a game, and what was said on coming to it."""

    text: str
    key: str
    commands: dict[str, str]
    """The planner's operator for each admissible command."""
    won: bool
    operators: tuple[str, ...]
    """One way to get here from the start."""


class Worker:
    """A plain subprocess: multiprocessing would run the user's script again to start one."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None
        self._queue = ThreadPoolExecutor(1)
        atexit.register(self.stop)

    def ask(self, game: Path, operators: tuple[str, ...]) -> "Future[Scene]":
        return self._queue.submit(self._exchange, game, operators)

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.communicate()

    def _exchange(self, game: Path, operators: tuple[str, ...]) -> Scene:
        if self.process is None or self.process.poll() is not None:
            self.stop()
            command = [sys.executable, "-P", "-m", "mage_plugin_alfworld.worker"]
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps([str(game), operators]), file=self.process.stdin, flush=True)
        # A planner that hangs would hold up every game that waits behind it.
        deadline = threading.Timer(PATIENCE, self.process.kill)
        deadline.daemon = True
        deadline.start()
        line = self.process.stdout.readline()
        deadline.cancel()
        answer = json.loads(line or '{"error": "its process died, or hung"}')
        if "error" in answer:
            self.stop()
            raise UserError(f"TextWorld can't play {game}: {answer['error']}")
        return Scene(**answer, operators=operators)


class Workers:
    def __init__(self, count: int) -> None:
        self.all = [Worker() for _ in range(count)]
        turns = itertools.cycle(self.all)
        self._home = functools.lru_cache(GAMES_KEPT)(lambda game: next(turns))
        self._known: OrderedDict[tuple[Path, str, str], Future[Scene]] = OrderedDict()

    async def start(self, game: Path) -> Scene:
        return await self._scene((game, "", ""), ())

    async def step(self, game: Path, scene: Scene, command: str) -> Scene:
        operators = (*scene.operators, scene.commands[command])
        return await self._scene((game, scene.key, command), operators)

    async def _scene(self, transition: tuple[Path, str, str], operators: tuple[str, ...]) -> Scene:
        known = self._known.get(transition)
        if known is None or known.cancelled() or (known.done() and known.exception()):
            known = self._known[transition] = self._home(transition[0]).ask(
                transition[0], operators
            )
        self._known.move_to_end(transition)
        if len(self._known) > TRANSITIONS_KEPT:
            self._known.popitem(last=False)
        # Others may wait for it too, so one that gives up must not cancel it.
        return known.result() if known.done() else await asyncio.shield(asyncio.wrap_future(known))


@functools.cache
def shared_workers(count: int) -> Workers:
    return Workers(count)
