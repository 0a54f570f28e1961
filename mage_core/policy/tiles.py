"""Attention of new tokens to their cached prefixes.

Sequences that share most of their tokens form a tile, which reads each of its keys once. Tiles of
like size form a batch, which is one call of SDPA.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from mage_core.policy.cache import PrefixCache
from mage_core.policy.tree import Indices, PrefixTree, shared_length

SMALL_TILE = 256


class Span(NamedTuple):
    """A sequence whose last tokens are to be computed."""

    path: tuple[int, ...]
    """Its slots in the cache."""
    rows: range
    """Where those last tokens lie in the model's input."""


class _Tile(NamedTuple):
    tree: PrefixTree
    """Its tokens are slots."""
    nodes: Indices
    rows: Indices


class _Batch:
    """Pads a tile by repeating its queries, and with keys that no query sees."""

    def __init__(self, tiles: Sequence[_Tile], device: torch.device) -> None:
        def stacked(arrays: Sequence[Indices], mode: str = "edge") -> Tensor:
            longest = max(map(len, arrays))
            padded = [np.pad(a, (0, longest - len(a)), mode) for a in arrays]  # type: ignore[call-overload]
            return torch.as_tensor(np.stack(padded), device=device)

        self.rows = stacked([tile.rows for tile in tiles])
        self.slots = stacked([tile.tree.tokens for tile in tiles])
        self._nodes = stacked([tile.nodes for tile in tiles])
        self._depths = stacked([tile.tree.depths for tile in tiles])
        self._ends = stacked([tile.tree.ends for tile in tiles], "constant")
        self._masks: dict[int | None, Tensor] = {}

    def mask(self, window: int | None, sharing: int, dtype: torch.dtype) -> Tensor:
        if window not in self._masks:
            i = self._nodes[:, :, None]
            j = torch.arange(self._ends.shape[1], device=i.device)
            visible = (j <= i) & (i < self._ends[:, None])
            if window:
                depths = self._depths.gather(1, self._nodes)[:, :, None]
                visible &= depths - self._depths[:, None] < window
            mask = torch.where(visible, 0, -torch.inf).to(dtype)
            self._masks[window] = mask.repeat_interleave(sharing, dim=1)[:, None]
        return self._masks[window]


class CachedAttention:
    def __init__(self, cache: PrefixCache, spans: Sequence[Span], device: torch.device) -> None:
        self._cache = cache
        slots = [slot for span in spans for slot in span.path[-len(span.rows) :]]
        self.slots = torch.tensor(slots, device=device)
        alike = defaultdict(list)
        for tile in map(_tile, _neighbours(spans)):
            alike[len(tile.rows).bit_length(), len(tile.tree.tokens).bit_length()].append(tile)
        self._batches = [_Batch(tiles, device) for tiles in alike.values()]

    def __call__(
        self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float, window: int | None
    ) -> Tensor:
        q, k, v = (each[0].transpose(0, 1) for each in (q, k, v))
        stores = self._cache.store(layer, self.slots, k, v)
        # The heads that share a key head become further queries of it, so keys aren't repeated.
        q = q.unflatten(1, (k.shape[1], -1))
        sharing = q.shape[2]
        output = q.new_empty(*q.shape[:-1], v.shape[-1])
        for batch in self._batches:
            queries = q[batch.rows].transpose(1, 2).flatten(2, 3)
            keys, values = (_gathered(store, batch.slots) for store in stores)
            mask = batch.mask(window, sharing, q.dtype)
            mixed = scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
            output[batch.rows] = mixed.unflatten(2, (-1, sharing)).transpose(1, 2)
        return output.flatten(1, 2)[None]


def _gathered(store: Tensor, slots: Tensor) -> Tensor:
    return (
        store.index_select(0, slots.flatten()).view(*slots.shape, *store.shape[1:]).transpose(1, 2)
    )


def _neighbours(spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Groups spans so that no query faces more than about twice the keys that it can see."""
    group: list[Span] = []
    keys = 0
    for span in sorted(spans, key=lambda span: span.path):
        added = len(span.path) - shared_length(group[-1].path if group else (), span.path)
        if group and keys + added > max(SMALL_TILE, 2 * len(span.path)):
            yield group
            group, keys, added = [], 0, len(span.path)
        group.append(span)
        keys += added
    yield group


def _tile(spans: Sequence[Span]) -> _Tile:
    tree = PrefixTree.of([span.path for span in spans])
    nodes = [path[-len(span.rows) :] for span, path in zip(spans, tree.paths, strict=True)]
    return _Tile(tree, np.concatenate(nodes), np.concatenate([span.rows for span in spans]))
