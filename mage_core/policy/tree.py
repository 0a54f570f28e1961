"""Merges token sequences into prefix trees, and cuts turns into packs of such trees."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mage_core.generation import Response
from mage_core.trajectory import Turn

Indices: TypeAlias = NDArray[np.int64]


def shared_length(first: ArrayLike, second: ArrayLike) -> int:
    a, b = np.asarray(first), np.asarray(second)
    shortest = min(len(a), len(b))
    differing = np.flatnonzero(a[:shortest] != b[:shortest])
    return int(differing[0]) if len(differing) else shortest


@attrs.frozen(eq=False)
class PrefixTree:
    """Nodes in depth-first order, so node j is on node i's path just when j <= i < ends[j]."""

    tokens: Indices
    depths: Indices
    ends: Indices
    paths: list[Indices]
    """The nodes of each sequence, in the order that the sequences were given."""

    @classmethod
    def of(cls, sequences: Sequence[tuple[int, ...]]) -> "PrefixTree":
        size = sum(map(len, sequences))
        tokens, depths, ends = np.empty((3, size), np.int64)
        path, count, paths = np.empty(0, np.int64), 0, {}
        for sequence in sorted(set(sequences)):
            shared = shared_length(tokens[path], sequence)
            new = np.arange(count, count + len(sequence) - shared)
            tokens[new], depths[new] = sequence[shared:], np.arange(shared, len(sequence))
            path = paths[sequence] = np.concatenate([path[:shared], new])
            ends[path] = count = count + len(new)
        return cls(tokens[:count], depths[:count], ends[:count], [paths[s] for s in sequences])


@attrs.frozen(eq=False)
class Pack:
    """Turns that one forward pass scores."""

    turns: Sequence[Turn]
    tree: PrefixTree


def context_of(response: Response) -> tuple[int, ...]:
    """The tokens that must be computed: all before the last that the model chose."""
    return response.prompt_ids + response.response_ids[: response.unforced[-1]]


def in_tree_order(turns: Iterable[Turn]) -> list[Turn]:
    """The turns in which the model chose anything, with those that share a prefix side by side."""
    chosen = (turn for turn in turns if turn.response.unforced)
    return sorted(chosen, key=lambda turn: context_of(turn.response))


def shares(turns: Sequence[Turn], count: int, as_rows: bool = False) -> list[Sequence[Turn]]:
    """Cuts turns that are in tree order into runs with about equally many tokens to compute."""
    contexts = [context_of(turn.response) for turn in turns]
    added = [
        len(context) - (0 if as_rows else shared_length(before, context))
        for before, context in zip([(), *contexts], contexts, strict=False)
    ]
    middles = np.cumsum(added) - np.divide(added, 2)
    cuts = [0, *np.searchsorted(middles, sum(added) * np.arange(1, count) / count), len(turns)]
    return [turns[start:stop] for start, stop in itertools.pairwise(cuts)]


def packs(turns: Iterable[Turn], budget: int) -> Iterator[Pack]:
    """Fills each pack with up to `budget` distinct tokens. A budget of 0 gives rows.

    Every pack computes its first prompt anew. So a pack of long prompts may take twice a prompt's
    length, or else each turn of an attempt would pay again for all before it.
    """
    members: list[Turn] = []
    contexts: list[tuple[int, ...]] = []
    size = 0
    for turn in in_tree_order(turns):
        context = context_of(turn.response)
        added = len(context) - shared_length(contexts[-1] if contexts else (), context)
        if members and added and size + added > (budget and max(budget, 2 * len(context))):
            yield Pack(members, PrefixTree.of(contexts))
            members, contexts, size, added = [], [], 0, len(context)
        members.append(turn)
        contexts.append(context)
        size += added
    if members:
        yield Pack(members, PrefixTree.of(contexts))
