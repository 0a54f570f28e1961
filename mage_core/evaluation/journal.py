"""Keeps an evaluation's answers, so that no request is paid for twice.

A control's first attempt is asked just what the agent's was. And an evaluation that was
interrupted asks again what its unfinished meta-episodes had asked.
"""

import contextlib
import hashlib
import json
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import attrs

from mage_core import jsonl
from mage_core.folders.storage import appending, whole_lines
from mage_core.generation import Request, Response
from mage_core.model import ModelOptions
from mage_core.protocols import Engine, EngineSource, Generator

_FIELDS = operator.attrgetter(*attrs.fields_dict(Request))


class Journal:
    """Stands in for an `EngineSource`."""

    def __init__(self, engines: EngineSource) -> None:
        self._engines = engines
        self._answers: dict[str, Response] = {}
        self._file: TextIO | None = None

    def __call__(
        self, engine: Engine | None = None, model: ModelOptions | None = None
    ) -> Generator:
        return _Journalled(self, self._engines(engine, model), repr((engine, model)))

    @contextlib.contextmanager
    def opened(self, path: Path | None) -> Iterator[None]:
        """Answers hold only for one set of weights, so they are forgotten afterwards."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._answers.clear)
            self._file = None
            if path:
                self._answers |= {x["key"]: jsonl.response_from(x) for x in whole_lines(path)}
                self._file = stack.enter_context(appending(path))
            yield

    def tokens(self) -> dict[str, int]:
        lengths = [response.lengths for response in self._answers.values()]
        return {"prompt": sum(n for n, _ in lengths), "response": sum(n for _, n in lengths)}

    async def answer(self, generator: Generator, name: str, request: Request) -> Response:
        asked = f"{name}{_FIELDS(request)}".encode()
        key = hashlib.blake2b(asked, digest_size=16).hexdigest()
        if key not in self._answers:
            response = self._answers[key] = await generator.generate(request)
            if self._file:
                record = {"key": key} | attrs.asdict(response, recurse=False)
                self._file.write(json.dumps(record) + "\n")
        return self._answers[key]


class _Journalled:
    def __init__(self, journal: Journal, generator: Generator, name: str) -> None:
        self._journal = journal
        self._generator = generator
        self._name = name

    async def generate(self, request: Request) -> Response:
        return await self._journal.answer(self._generator, self._name, request)

    def count_tokens(self, text: str) -> int:
        return self._generator.count_tokens(text)

    def release(self) -> None:
        self._generator.release()

    def sync(self) -> None:
        self._generator.sync()
