"""Every random draw comes from a named stream, so no draw depends on the order of others."""

import hashlib
import random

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
        return random.Random(self.seed(*stream))
