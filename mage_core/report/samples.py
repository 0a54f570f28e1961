"""Picks the meta-episodes that a report has room for."""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from mage_core import jsonl
from mage_core.folders import storage
from mage_core.report.subjects import Subject
from mage_core.trajectory import MetaEpisode

T = TypeVar("T")

ROOM = 12 * 2**20
FILES, EPISODES_A_FILE, LONGEST_TEXT = 24, 48, 4000


def sampled(subjects: Sequence[Subject]) -> str:
    """A JSON list that can stand inside a script element. Every file gets a like share."""
    most = max(2, FILES // len(subjects))
    files = []
    for subject in subjects:
        steps = [name for name in subject.files if name.startswith("training")]
        arms = [name for name in subject.files if name not in steps]
        newest_first = (*_spread(steps, most)[::-1], *_spread(arms, most))
        files += [(subject, name) for name in newest_first]
    chosen, room = [], ROOM
    for left, (subject, source) in zip(range(len(files), 0, -1), files, strict=True):
        # What one file leaves of its share goes to the next.
        floor = room - room // left
        for episode in _episodes(subject.files[source]):
            text = json.dumps({"subject": subject.name, "source": source} | _shown(episode))
            text = text.replace("<", "\\u003c")
            if room - len(text) < floor:
                break
            chosen.append(text)
            room -= len(text)
    return f"[{','.join(chosen)}]"


def _spread(items: Sequence[T], most: int) -> Sequence[T]:
    """Evenly, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[n * (len(items) - 1) // (most - 1)] for n in range(most)]


def _episodes(path: Path) -> Iterator[MetaEpisode]:
    """From all over the file, however soon the reader stops."""
    with storage.reading(path):
        lines = _spread(storage.raw_lines(path), EPISODES_A_FILE)
        for line in itertools.chain(*(lines[start::8] for start in (0, 4, 2, 6, 1, 5, 3, 7))):
            yield jsonl.from_record(json.loads(line))


def _shown(episode: MetaEpisode) -> dict[str, Any]:
    attempts = [
        {
            "task": _cut(outcome.task),
            "reward": outcome.reward,
            "result": "success" if outcome.success else "draw" if outcome.draw else "no success",
            "memory": [_cut(entry.text, 600) for entry in outcome.memory],
            "last": _cut(outcome.observation),
            "turns": [],
        }
        for outcome in episode.outcomes
    ]
    for turn in episode.turns:
        turns: Any = attempts[turn.attempt]["turns"]
        turns.append(
            {
                "kind": turn.kind,
                "seen": _cut(turn.observation) if turn.kind == "play" else "",
                "said": _cut(turn.response.text) if turn.response.text != turn.answer else "",
                "answer": turn.answer,
                "invalid": turn.invalid,
                "reward": turn.reward,
                "advantage": round(turn.advantage, 4),
            }
        )
    named = {"group": episode.group, "opponent": episode.opponent, "failure": episode.failure}
    return named | {"attempts": attempts}


def _cut(text: str, longest: int = LONGEST_TEXT) -> str:
    if len(text) <= longest:
        return text
    left_out = f"\n[{len(text) - longest:,} characters left out]\n"
    return text[: longest // 2] + left_out + text[-longest // 2 :]
