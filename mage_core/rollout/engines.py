"""The options of the built-in engines, and the pool that starts each engine once."""

from collections.abc import Collection
from typing import ClassVar

import attrs
from attrs.validators import ge, gt, matches_re, optional

from mage_core.config.schema import Config
from mage_core.errors import UserError
from mage_core.generation import Request, Response
from mage_core.model import Model, ModelOptions
from mage_core.protocols import Engine, Generator


@attrs.frozen
class Local:
    """Samples the policy in this process, and computes each distinct prefix once."""

    trains: ClassVar[bool] = True
    exact: ClassVar[bool] = True
    tuning: ClassVar[tuple[str, ...]] = ("cache_gb", "max_sequences")

    cache_gb: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """Room for keys and values: by default 1 on a CPU, and half of what is free on a GPU."""
    max_sequences: int = attrs.field(default=256, validator=ge(1))
    """Requests that are sampled at once."""
    device: str | None = attrs.field(default=None, validator=optional(matches_re(r"cpu|cuda:\d+")))
    """Samples a copy of the weights there. A machine's further ranks take the GPUs after it."""

    @property
    def apart(self) -> bool:
        return self.device is not None

    def start(self, model: Model) -> Generator:
        policy = model.policy
        import torch

        from mage_core.policy.engine import LocalEngine

        device = torch.device(self.device) if self.device else None
        if device and device.type == "cuda":
            device = torch.device("cuda", device.index + model.team.local_rank)
            if device.index >= torch.cuda.device_count():
                raise UserError(f"engine.device: torch finds no {device}")
        return LocalEngine(policy, self.cache_gb, self.max_sequences, device)


@attrs.frozen
class Random:
    """Picks among the legal actions with equal chance, with no model."""

    trains: ClassVar[bool] = False
    exact: ClassVar[bool] = False

    def start(self, model: Model) -> Generator:
        return self

    async def generate(self, request: Request) -> Response:
        choices = request.choices or ("nothing",)
        choice = choices[request.seed % len(choices)]
        return Response(f"<{request.tag}>{choice}</{request.tag}>" if request.tag else choice)

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def release(self) -> None:
        pass

    def sync(self) -> None:
        pass


class EnginePool:
    """The run's own engine, and any other that an opponent or a reflector asks for."""

    def __init__(self, engine: Engine, model: Model) -> None:
        self.model = model
        self._own = engine
        self._started: dict[tuple[Engine, ModelOptions | None], Generator] = {}

    def __call__(
        self, engine: Engine | None = None, model: ModelOptions | None = None
    ) -> Generator:
        key = (engine or self._own, model)
        if key not in self._started:
            other = model and Model(model, training=False, seed=self.model.seed)
            self._started[key] = key[0].start(other or self.model)
        return self._started[key]

    @classmethod
    def frozen(cls, config: Config) -> "EnginePool":
        """For a model that is not being trained."""
        return cls(config.engine, Model(config.model, training=False, seed=config.seed))

    def forget(self, paths: Collection[str]) -> None:
        """Unloads the other models that came from these folders."""
        kept = self._started.items()
        self._started = {key: each for key, each in kept if not key[1] or key[1].path not in paths}

    def release(self) -> None:
        for generator in self._started.values():
            generator.release()

    def sync(self) -> None:
        for (_, model), generator in self._started.items():
            if model is None:
                generator.sync()
