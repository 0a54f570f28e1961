"""A process that imports the libraries once, and forks a process for each `mage` command.

It reads `[[arguments, log], …]` as JSON, and prints each command's number and status as it ends.
It is a program of its own, since `multiprocessing` would run the caller's script again.
"""

import atexit
import contextlib
import importlib
import json
import multiprocessing
import os
import signal
import sys
from collections import deque
from multiprocessing.connection import wait
from typing import Any

from mage_core import cli

LIBRARIES = ("scipy.special", "structlog", "mage_core.report.page")
MODEL_LIBRARIES = ("mage_core.policy.loading", "transformers.modeling_utils", "torch._dynamo")
STOPS = (signal.SIGINT, signal.SIGTERM)


def _command(arguments: list[str], log: str, handlers: dict[int, Any]) -> None:
    with open(log, "wb") as file:  # noqa: PTH123
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    sys.argv[1:] = arguments
    try:
        cli.main()
    finally:
        atexit._run_exitfuncs()  # A forked process would skip them.


def _prepare(model: bool) -> str:
    """Returns the way to start processes."""
    if sys.platform != "linux":
        return "spawn"
    if model:
        # CUDA doesn't survive a fork, and some libraries start it as they are imported.
        os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
        if importlib.import_module("torch").cuda.is_available():
            return "spawn"
    for name in LIBRARIES + MODEL_LIBRARIES * model:
        importlib.import_module(name)
    return "fork"


def main(at_once: int, model: bool) -> None:
    stops: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: stops.append(number)) for n in STOPS}
    waiting = deque(enumerate(json.load(sys.stdin)))
    with contextlib.redirect_stdout(sys.stderr):
        context: Any = multiprocessing.get_context(_prepare(model))
    running: dict[int, Any] = {}
    try:
        while (waiting or running) and not stops:
            while waiting and len(running) < at_once:
                number, command = waiting.popleft()
                running[number] = context.Process(target=_command, args=(*command, handlers))
                running[number].start()
            wait([process.sentinel for process in running.values()], timeout=0.05)
            for number in [n for n, process in running.items() if not process.is_alive()]:
                print(number, running.pop(number).exitcode, flush=True)
    finally:
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.join()


if __name__ == "__main__":
    main(*map(json.loads, sys.argv[1:]))
