"""Keeps the keys and values of every prefix that the engine has computed."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn


class PrefixCache:
    """A tree of tokens in which each node owns one slot of every layer's store."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slots: dict[tuple[int, int], int] = {}
        self._freed: list[int] = []
        self._stores: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    @property
    def room(self) -> int:
        return self.capacity - len(self._slots)

    def extend(self, path: list[int], tokens: Sequence[int]) -> int:
        """Lengthens `path` to a slot for each token. Returns how many of the last are new."""
        before = len(self._slots)
        for token in tokens[len(path) :]:
            edge = (path[-1] if path else -1, token)
            if edge not in self._slots:
                self._slots[edge] = self._freed.pop() if self._freed else len(self._slots)
            path.append(self._slots[edge])
        return len(self._slots) - before

    def keep_only(self, paths: Iterable[Sequence[int]]) -> None:
        kept = {slot for path in paths for slot in path}
        self._freed += [slot for slot in self._slots.values() if slot not in kept]
        self._slots = {edge: slot for edge, slot in self._slots.items() if slot in kept}

    def store(self, layer: nn.Module, slots: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Writes [tokens, heads, width], and returns the layer's whole keys and values."""
        if layer not in self._stores:
            self._stores[layer] = (
                k.new_empty(self.capacity, *k.shape[1:]),
                v.new_empty(self.capacity, *v.shape[1:]),
            )
        keys, values = self._stores[layer]
        return keys.index_copy_(0, slots, k), values.index_copy_(0, slots, v)


def slot_bytes(config: object, dtype: torch.dtype) -> int:
    """The size of one token's keys and values, in all layers."""
    heads, width = getattr(config, "num_attention_heads", 1), getattr(config, "hidden_size", 1)
    head_width = getattr(config, "head_dim", None) or width // heads
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    return 2 * getattr(config, "num_hidden_layers", 1) * key_heads * head_width * dtype.itemsize
