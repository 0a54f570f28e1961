"""A-MEM's linked, evolving notes (arXiv 2502.12110)."""

import re
from collections.abc import Sequence
from typing import Any

import attrs
from attrs.validators import ge

from mage_core import Entry, MetaEpisode, Review, Setting, tagged
from mage_plugin_memory.search import EMBEDDER, nearest

DESCRIBE = """{rules}

You keep a notebook about your attempts. File the following one, so that it can be found and used \
later. Give a few key words between <keywords> and </keywords>, broad topics between <tags> and \
</tags>, and then one sentence on what it teaches between <context> and </context>.

{content}"""

RELATE = """{rules}

You keep a notebook about your attempts, and are adding a note. If it changes what an older note \
means, write that note's new sentence between <revise-N> and </revise-N>, and any new topics \
between <tags-N> and </tags-N>, where N is its number. End with the numbers of the older notes \
that belong with the new one, between <links> and </links>.

Older notes:
{older}

The new note:
{new}"""

LONGEST_FIELD = 400
LONGEST_EXCERPT = 600


@attrs.frozen
class Note:
    content: str
    keywords: str
    tags: str
    context: str
    links: list[int] = attrs.Factory(list)
    """Places in the notebook."""

    @property
    def text(self) -> str:
        return f"{self.content}\n{self.context}".strip()

    @property
    def summary(self) -> str:
        """The model's words come first, because an embedder reads only so far."""
        parts = (self.context, self.keywords, self.tags, self.content[:LONGEST_EXCERPT])
        return "\n".join(filter(None, parts))


@attrs.frozen
class AMem:
    """Writes a note on every attempt, links it to older notes and revises them."""

    notes: int = attrs.field(default=3, validator=ge(1))
    """How many are recalled by similarity. As many again may come through their links."""
    neighbours: int = attrs.field(default=3, validator=ge(1))
    """Older notes that a new one is compared with."""
    embedder: str = EMBEDDER
    """A sentence-transformers model."""
    _book: list[Note] = attrs.field(init=False, factory=list, eq=False, repr=False)

    def recall(self, task: str, setting: Setting) -> list[Entry]:
        found = self._nearest(task, self.notes)
        linked = [link for place in found for link in self._book[place].links]
        texts = list(dict.fromkeys(self._book[place].text for place in (*found, *linked)))
        return [Entry(0, "recalled", text) for text in reversed(texts[: 2 * self.notes])]

    async def reflect(self, review: Review) -> list[Entry]:
        rules, transcript = review.setting.environment.rules, review.transcript.text
        content = transcript if review.task in transcript else f"{review.task}\n{transcript}"
        described = await review.ask(DESCRIBE.format(rules=rules, content=content), "context")
        keywords, tags, context = (_field(described, t) for t in ("keywords", "tags", "context"))
        note = Note(content, keywords, tags, context)
        revisions = []
        if near := dict(enumerate(self._nearest(note.summary, self.neighbours), 1)):
            older = "\n".join(f"{n}. {self._book[place].summary}" for n, place in near.items())
            prompt = RELATE.format(rules=rules, older=older, new=note.summary)
            related = await review.ask(prompt, "links")
            named = re.findall(r"\d+", _field(related, "links"))
            note = attrs.evolve(note, links=[place for n, place in near.items() if str(n) in named])
            revisions = [
                [place, _field(related, f"revise-{n}"), _field(related, f"tags-{n}")]
                for n, place in near.items()
            ]
        data = {"note": attrs.asdict(note), "revisions": revisions}
        return [*review.memory, Entry(review.transcript.attempt, "note", note.text, data)]

    def absorb(self, episodes: Sequence[MetaEpisode]) -> None:
        learned = (entry for e in episodes for outcome in e.outcomes for entry in outcome.learned)
        for data in (entry.data for entry in learned if entry.data):
            for place, context, tags in data["revisions"]:
                old = self._book[place]
                self._book[place] = attrs.evolve(
                    old, context=context or old.context, tags=tags or old.tags
                )
            self._book.append(Note(**data["note"]))

    def state_dict(self) -> dict[str, Any]:
        return {"notes": [attrs.asdict(note) for note in self._book]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._book[:] = [Note(**note) for note in state["notes"]]

    def _nearest(self, query: str, count: int) -> list[int]:
        return nearest(self.embedder, query, [note.summary for note in self._book], count)


def _field(text: str, tag: str) -> str:
    return tagged(text, tag)[:LONGEST_FIELD]
