"""Attention over a prefix tree: SDPA on a CPU, and FlexAttention on a GPU."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention.flex_attention import BlockMask, flex_attention
from torch.nn.functional import pad, scaled_dot_product_attention

from mage_core.policy.policy import Attend
from mage_core.policy.tree import PrefixTree

BLOCK = 128
NARROWEST_HEAD = 16


def tree_attention(tree: PrefixTree, device: torch.device) -> Attend:
    if device.type == "cuda":
        return FlexTreeAttention(tree, device, _compiled_flex())
    return BlockTreeAttention(tree)


def _visibility(
    ends: Tensor, depths: Tensor, window: int | None
) -> Callable[[Any, Any, Tensor, Tensor], Tensor]:
    def visible(batch: Any, head: Any, i: Tensor, j: Tensor) -> Tensor:
        on_path = (j <= i) & (i < ends[j])
        return on_path & (depths[i] - depths[j] < window) if window else on_path

    return visible


class BlockTreeAttention:
    """A run of nodes attends only to itself and to its first node's ancestors."""

    def __init__(self, tree: PrefixTree) -> None:
        self._ends, self._depths = torch.as_tensor(tree.ends), torch.as_tensor(tree.depths)
        self._queries: list[Tensor] = []
        self._keys: list[Tensor] = []
        start, size = 0, len(tree.ends)
        while start < size:
            # Longer runs further down keep the copies of their keys within three times the tree.
            stop = min(size, start + max(BLOCK, int(tree.depths[start]) // 2))
            self._queries.append(torch.arange(start, stop))
            self._keys.append((self._ends[:stop] > start).nonzero()[:, 0])
            start = stop
        self._masks: dict[tuple[int | None, torch.dtype], list[Tensor]] = {}

    def __call__(
        self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float, window: int | None
    ) -> Tensor:
        if (window, q.dtype) not in self._masks:
            visible = functools.partial(_visibility(self._ends, self._depths, window), None, None)
            # Given booleans, SDPA would make and keep a copy like this for every layer.
            self._masks[window, q.dtype] = [
                torch.where(visible(i[:, None], j), 0, -torch.inf).to(q.dtype)
                for i, j in zip(self._queries, self._keys, strict=True)
            ]
        nodes, sizes = torch.cat(self._keys), [*map(len, self._keys)]
        keys, values = (each.index_select(2, nodes).split(sizes, 2) for each in (k, v))
        queries = q.split([*map(len, self._queries)], 2)
        outputs = [
            scaled_dot_product_attention(*block, scale=scale, enable_gqa=True).transpose(1, 2)
            for block in zip(queries, keys, values, self._masks[window, q.dtype], strict=True)
        ]
        return torch.cat(outputs, 1)


class FlexTreeAttention:
    """Pads to whole blocks with nodes that see only themselves, and narrow heads with zeros."""

    def __init__(self, tree: PrefixTree, device: torch.device, kernel: Callable[..., Any]) -> None:
        self._size = len(tree.ends)
        self._padding = -self._size % BLOCK
        alone = torch.arange(self._size, self._size + self._padding) + 1
        self._ends = torch.cat([torch.as_tensor(tree.ends), alone]).to(device)
        self._depths = pad(torch.as_tensor(tree.depths), (0, self._padding)).to(device)
        self._kernel = kernel
        self._masks: dict[int | None, BlockMask] = {}

    def __call__(
        self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float, window: int | None
    ) -> Tensor:
        if window not in self._masks:
            self._masks[window] = self.block_mask(window)
        width = v.shape[-1]
        padding = (0, max(0, NARROWEST_HEAD - width), 0, self._padding)
        q, k, v = (pad(each, padding).contiguous() for each in (q, k, v))
        mask = self._masks[window]
        output: Tensor = self._kernel(q, k, v, block_mask=mask, scale=scale, enable_gqa=True)
        return output[:, :, : self._size, :width].transpose(1, 2)

    def block_mask(self, window: int | None) -> BlockMask:
        """Reads the blocks off the subtrees' ends, so that no mask is compiled or materialized."""
        earliest, latest = self._ends.view(-1, BLOCK).aminmax(dim=1)
        starts = torch.arange(len(latest), device=latest.device) * BLOCK
        queries = starts[:, None]
        touched = (starts <= queries) & (queries < latest)
        full = (starts < queries) & (queries + BLOCK <= earliest) & (not window)
        return BlockMask.from_kv_blocks(
            *_listed(touched & ~full),
            *_listed(full),
            BLOCK_SIZE=BLOCK,
            mask_mod=_visibility(self._ends, self._depths, window),
        )


def _listed(blocks: Tensor) -> tuple[Tensor, Tensor]:
    chosen = blocks.int()[None, None]
    return chosen.sum(-1).int(), chosen.argsort(dim=-1, descending=True, stable=True).int()


@functools.cache
def _compiled_flex() -> Callable[..., Any]:
    return torch.compile(flex_attention)
