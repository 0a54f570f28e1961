"""A config's model, which is loaded only when something needs its weights."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Literal

import attrs
from attrs.validators import ge, min_len, optional

if TYPE_CHECKING:
    from mage_core.policy import Policy


@attrs.frozen
class ModelOptions:
    path: str = attrs.field(default="HuggingFaceTB/SmolLM2-135M-Instruct", validator=min_len(1))
    """A name on the Hugging Face hub, or a folder."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of the arithmetic; `auto` is bf16 on a GPU and fp32 on a CPU. Weights are always fp32."""
    thinking: bool = True
    """Lets a chat template that knows thinking use it."""
    freeze_embeddings: bool = False
    """Leaves the embeddings and the output head as they are."""
    train_layers: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Trains only this many of the highest layers, which shortens the backward pass."""


class Model:
    """Lets a trainer and its engine share one policy."""

    def __init__(self, options: ModelOptions) -> None:
        self.options = options

    @functools.cached_property
    def policy(self) -> Policy:
        from mage_core.policy.loading import load_policy

        return load_policy(self.options)
