"""The engine's options, which can be read without importing vLLM."""

import importlib.util
from typing import Any, ClassVar

import attrs
from attrs.validators import ge, gt, optional

from mage_core import Generator, Model, UserError


@attrs.frozen
class Vllm:
    """Samples the policy with vLLM, on the trainer's GPU or on others."""

    trains: ClassVar[bool] = True
    exact: ClassVar[bool] = False
    # Its `arguments` can name classes to import.
    needs_trust: ClassVar[tuple[str, ...]] = ("arguments",)
    tuning: ClassVar[tuple[str, ...]] = ("cache_gb", "max_sequences", "devices", "gpus")

    devices: tuple[int, ...] = ()
    """GPUs of its own on each machine. By default it shares the trainer's, and sleeps meanwhile."""
    gpus: int = attrs.field(default=1, validator=ge(1))
    """How many of the `devices` each rank takes, for tensor parallelism."""
    cache_gb: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """Room for keys and values. By default, most of what is free."""
    max_sequences: int = attrs.field(default=256, validator=ge(1))
    """Requests that are sampled at once."""
    context: int = attrs.field(default=16384, validator=ge(2))
    """The most tokens of a prompt and its response, if the model's own limit isn't lower."""
    arguments: dict[str, Any] = attrs.field(factory=dict, hash=False)
    """Further ones of vLLM's `EngineArgs`, such as `enforce_eager`."""

    @property
    def apart(self) -> bool:
        return bool(self.devices)

    def start(self, model: Model) -> Generator:
        if importlib.util.find_spec("vllm") is None:
            raise UserError(
                "engine: vLLM is not installed. Install plugins/mage-plugin-vllm by pip."
            )
        from mage_plugin_vllm.sampler import Sampler
        from mage_plugin_vllm.server import Server

        return Sampler(Server(self, model), model)
