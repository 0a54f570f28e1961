"""A transformers model, run on one flat row of tokens under an attention that we choose."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import attrs
import torch
import transformers
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from mage_core.policy import weights
from mage_core.policy.codec import Codec
from mage_core.policy.floor import Floor
from mage_core.team import Team

ATTENTION = "mage"


class Attend(Protocol):
    def __call__(
        self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float, window: int | None
    ) -> Tensor:
        """Maps [1, heads, tokens, width] to [1, tokens, heads, width]."""


def _attention(
    layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, mask: None, *, attend: Attend, **given: Any
) -> tuple[Tensor, None]:
    scale = given.get("scaling") or q.shape[-1] ** -0.5
    # Under autocast, rotary embeddings leave queries and keys in fp32.
    return attend(layer, q.to(v.dtype), k.to(v.dtype), v, scale, given.get("sliding_window")), None


transformers.AttentionInterface.register(ATTENTION, _attention)


@attrs.frozen(eq=False, slots=False)
class Policy:
    model: Any
    codec: Codec
    dtype: torch.dtype
    """Of the arithmetic. Weights that are trained are fp32."""
    team: Team
    skeleton: Any = None
    """The model's structure, without weights, adapters or shards."""
    floor: Floor = attrs.Factory(Floor)

    @property
    def device(self) -> torch.device:
        return torch.device(self.model.get_output_embeddings().weight.device)

    @property
    def shares_prefixes(self) -> bool:
        """False for a model that must be given one row a turn."""
        return bool(self.model.config._attn_implementation == ATTENTION)

    @functools.cached_property
    def layers(self) -> list[nn.Module]:
        return [m for m in self.model.modules() if isinstance(m, GradientCheckpointingLayer)]

    def trainable(self) -> list[nn.Parameter]:
        return [weight for weight in self.model.parameters() if weight.requires_grad]

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def hidden(
        self,
        tokens: Any,
        depths: Any = None,
        attend: Attend | None = None,
        recompute: bool = False,
        below: Tensor | None = None,
    ) -> Tensor:
        """[tokens] -> [tokens, width]. Without `attend`, the tokens are one plain sequence.

        `below` is the floor's output, if that is known.
        """
        given = {"position_ids": self.tensor(depths)[None], "attend": attend} if attend else {}
        known = 0 if below is None else self.floor.height
        forwards: dict[nn.Module, Callable[..., Any]] = {
            layer: lambda *_, **__: below for layer in self.layers[:known]
        }
        # transformers' own switch works only in training mode, which would bring dropout back.
        for layer in self.layers[known:] if recompute else ():
            forwards[layer] = functools.partial(checkpoint, layer.forward, use_reentrant=False)
        with self._autocast(), _replaced(forwards):
            output = self.model.base_model(
                input_ids=self.tensor(tokens)[None], use_cache=False, **given
            )
        hidden: Tensor = output.last_hidden_state[0]
        return hidden

    def logits(self, hidden: Tensor, masks: Sequence[Sequence[int]] | None = None) -> Tensor:
        """[rows, width] -> [rows, vocabulary], or with masks [rows, largest mask], in fp32."""
        head = self.model.get_output_embeddings()
        if masks is None:
            with self._autocast():
                return self._rescaled(head(hidden).float())
        most = max(map(len, masks))
        allowed = self.tensor([[*mask, *[-1] * (most - len(mask))] for mask in masks])
        rows = nn.functional.embedding(allowed.clamp(min=0), head.weight).float()
        logits = torch.einsum("rw,raw->ra", hidden.float(), rows)
        if head.bias is not None:
            logits = logits + head.bias[allowed]
        return self._rescaled(logits).masked_fill(allowed < 0, -torch.inf)

    def snapshot(self, device: torch.device | str | None = None, copy: bool = True) -> "Policy":
        """A frozen, whole model that computes as this one does now. All ranks must call it."""
        model = weights.assembled(self, torch.device(device or self.device), self.dtype, copy)
        return Policy(model, self.codec, self.dtype, Team(), self.skeleton)

    @contextlib.contextmanager
    def without_adapters(self) -> Iterator[None]:
        """The starting model, under LoRA. Nothing in it may need gradients."""
        adapters = weights.adapters(self.model).values()
        for adapter in adapters:
            # peft's own switch would also make frozen adapters trainable.
            adapter._disable_adapters = True
        try:
            yield
        finally:
            for adapter in adapters:
                adapter._disable_adapters = False

    @property
    def has_adapters(self) -> bool:
        return hasattr(self.model, "peft_config")

    def save(self, folder: Path | None, dtype: torch.dtype = torch.float32) -> None:
        """Writes a plain model, with adapters merged in. Ranks that give None only lend shards."""
        if folder is None:
            collections.deque(weights.whole_weights(self.model), maxlen=0)
            return
        weights.assembled(self, torch.device("cpu"), dtype, copy=False).save_pretrained(folder)
        self.codec.tokenizer.save_pretrained(folder)

    def _rescaled(self, logits: Tensor) -> Tensor:
        """What Cohere's, Granite's and Gemma's models do after their output heads."""
        config = self.model.config
        scale = getattr(config, "logit_scale", 1) / getattr(config, "logits_scaling", 1)
        logits = logits if scale == 1 else logits * scale
        cap = getattr(config, "final_logit_softcapping", None)
        return torch.tanh(logits / cap) * cap if cap else logits

    def _autocast(self) -> torch.autocast:
        # Its cache would hold a second copy of all weights until the pass is over.
        wanted = self.dtype == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, wanted, cache_enabled=False)


@contextlib.contextmanager
def _replaced(forwards: Mapping[nn.Module, Callable[..., Any]]) -> Iterator[None]:
    for layer, forward in forwards.items():
        layer.forward = forward
    try:
        yield
    finally:
        for layer in forwards:
            del layer.forward
