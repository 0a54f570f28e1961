"""Memento's case bank (arXiv 2508.16153), with its retrieval by similarity."""

from collections.abc import Sequence
from typing import Any

import attrs
from attrs.validators import ge

from mage_core import Entry, MetaEpisode, Review, Setting
from mage_plugin_memory.search import EMBEDDER, nearest


@attrs.frozen
class Memento:
    """Remembers every attempt as a case, and recalls the cases of the most similar tasks."""

    cases: int = attrs.field(default=4, validator=ge(1))
    """How many are recalled from other tasks."""
    embedder: str = EMBEDDER
    """A sentence-transformers model."""
    _bank: list[dict[str, str]] = attrs.field(init=False, factory=list, eq=False, repr=False)

    def recall(self, task: str, setting: Setting) -> list[Entry]:
        found = nearest(self.embedder, task, [case["task"] for case in self._bank], self.cases)
        return [Entry(0, "recalled", self._bank[place]["text"]) for place in reversed(found)]

    def reflect(self, review: Review) -> list[Entry]:
        verdict = {True: "succeeded", False: "failed", None: "was played"}[review.success]
        text = f"This {verdict}, for a reward of {review.reward:g}:\n{review.transcript.text}"
        case = {"task": review.task, "text": text}
        return [*review.memory, Entry(review.transcript.attempt, "case", text, case)]

    def absorb(self, episodes: Sequence[MetaEpisode]) -> None:
        learned = (entry for e in episodes for outcome in e.outcomes for entry in outcome.learned)
        for case in (entry.data for entry in learned if entry.data):
            # Copies of one case would crowd all others out of a recall.
            if case in self._bank:
                self._bank.remove(case)
            self._bank.append(case)

    def state_dict(self) -> dict[str, Any]:
        return {"cases": self._bank}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._bank[:] = state["cases"]
