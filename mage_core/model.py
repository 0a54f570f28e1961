"""A config's model, which is loaded only when something needs its weights."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Literal

import attrs
from attrs.validators import ge, gt, min_len, optional

from mage_core.team import Team

if TYPE_CHECKING:
    from mage_core.policy import Codec, Policy

TINY = "tiny"


@attrs.frozen
class Lora:
    rank: int = attrs.field(default=16, validator=ge(1))
    """Of each adapter."""
    alpha: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """The adapter is scaled by alpha / rank. By default, alpha is twice the rank."""
    targets: tuple[str, ...] = ()
    """Names of linear modules, such as `q_proj`. By default, all but the output head."""


@attrs.frozen
class ModelOptions:
    path: str = attrs.field(default="HuggingFaceTB/SmolLM2-135M-Instruct", validator=min_len(1))
    """A name on the Hugging Face hub, a folder, or `tiny` for a small one with random weights."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`cpu`, `cuda`, or `auto` for a GPU if there is one."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of the arithmetic: `fp32`, `bf16`, or `auto` for bf16 on a GPU. Trained weights are fp32."""
    thinking: bool = True
    """Lets a chat template that knows thinking use it."""
    freeze_embeddings: bool = False
    """Leaves the embeddings and the output head as they are."""
    train_layers: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Trains only this many of the highest layers, which shortens the backward pass."""
    lora: Lora | None = None
    """Trains low-rank adapters in place of the weights."""
    trust_remote_code: bool = False
    """Runs Python code that comes with the model."""
    origin: str | None = None
    """The model that `path` was trained from. Evaluating a run sets it."""

    def starting(self) -> ModelOptions:
        """The model as it was before training."""
        return attrs.evolve(self, path=self.origin or self.path, origin=None, lora=None)


@attrs.frozen(slots=False, eq=False)
class Model:
    """Lets a trainer and its engine share one policy."""

    options: ModelOptions
    training: bool = True
    """Its weights will change, so they are fp32, and an engine must take them from `policy`."""
    seed: int = 0
    team: Team = attrs.Factory(Team)

    @functools.cached_property
    def policy(self) -> Policy:
        from mage_core.policy.loading import load_policy

        return load_policy(self)

    @functools.cached_property
    def codec(self) -> Codec:
        """Needs no weights."""
        from mage_core.policy.loading import load_codec

        return load_codec(self.options)
