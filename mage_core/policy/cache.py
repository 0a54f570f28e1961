"""Keeps the keys and values of every prefix that the engine has computed."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn


class PrefixCache:
    """A tree of tokens in which each node owns one slot of every layer's store."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.slots: dict[tuple[int, int], int] = {}
        """By the parent's slot, or -1, and the token."""
        self.outputs: dict[int, Tensor] = {}
        """The model's last hidden state, in the slots that were sampled from."""
        self.floor: Tensor | None = None
        """[slots, width]: the output of the model's frozen lowest layers."""
        self._freed: list[int] = []
        self._stores: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    @property
    def room(self) -> int:
        return self.capacity - len(self.slots)

    def extend(self, path: list[int], tokens: Sequence[int]) -> int:
        """Lengthens `path` to a slot for each token. Returns how many of the last are new."""
        before = len(self.slots)
        for token in tokens[len(path) :]:
            edge = (path[-1] if path else -1, token)
            if edge not in self.slots:
                self.slots[edge] = self._freed.pop() if self._freed else len(self.slots)
            path.append(self.slots[edge])
        return len(self.slots) - before

    def keep_only(self, paths: Iterable[Sequence[int]]) -> None:
        kept = {slot for path in paths for slot in path}
        self._freed += [slot for slot in self.slots.values() if slot not in kept]
        self.slots = {edge: slot for edge, slot in self.slots.items() if slot in kept}
        self.outputs = {slot: output for slot, output in self.outputs.items() if slot in kept}

    def store_floor(self, slots: Tensor, output: Tensor) -> None:
        if self.floor is None:
            self.floor = output.new_empty(self.capacity, output.shape[-1])
        self.floor.index_copy_(0, slots, output[0])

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
