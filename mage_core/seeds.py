"""Every random draw comes from a named stream, so no draw depends on the order of others."""

import hashlib
import random
from typing import Any

import attrs


@attrs.frozen
class Seeds:
    """A position in a run, such as (run seed, step, group), that streams branch from."""

    path: tuple[int | str, ...]

    def at(self, *branch: int | str) -> "Seeds":
        return Seeds(self.path + branch)

    def seed(self, *stream: int | str) -> int:
        digest = hashlib.blake2b(repr(self.path + stream).encode(), digest_size=8).digest()
        return int.from_bytes(digest) >> 1

    def rng(self, *stream: int | str) -> random.Random:
        return _LateRandom(self, stream)


class _LateRandom(random.Random):
    """Seeded when first used. Most never are, and seeding costs a tenth of a turn."""

    def __init__(self, seeds: Seeds | None = None, stream: tuple[int | str, ...] = ()) -> None:
        self._seeds, self._stream, self.gauss_next = seeds, stream, None

    def random(self) -> float:
        self._settle()
        return super().random()

    def getrandbits(self, k: int) -> int:
        self._settle()
        return super().getrandbits(k)

    def getstate(self) -> tuple[Any, ...]:
        self._settle()
        return super().getstate()

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._seeds = None
        super().setstate(state)

    def seed(self, *given: Any, **named: Any) -> None:
        self._seeds = None
        super().seed(*given, **named)

    def _settle(self) -> None:
        if self._seeds:
            self.seed(self._seeds.seed(*self._stream))
