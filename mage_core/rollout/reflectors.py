"""Reflectors decide what the next attempt remembers."""

import attrs

from mage_core.protocols import Review
from mage_core.trajectory import Entry


@attrs.frozen
class Remarks:
    """Remembers the model's own reflections."""

    async def reflect(self, review: Review) -> list[Entry]:
        return [*review.memory, *await review.remark()]


@attrs.frozen
class Transcripts:
    """Remembers the transcripts of earlier attempts."""

    def reflect(self, review: Review) -> list[Entry]:
        return [*review.memory, review.transcript]


@attrs.frozen
class Both:
    """Remembers each attempt's transcript, and the model's reflection on it."""

    async def reflect(self, review: Review) -> list[Entry]:
        return [*review.memory, review.transcript, *await review.remark()]


@attrs.frozen
class Nothing:
    """Remembers nothing, so every attempt is prompted like the first."""

    def reflect(self, review: Review) -> list[Entry]:
        return []
