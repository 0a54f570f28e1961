"""The options of the built-in engines, and the pool that starts each engine once."""

import random
from typing import ClassVar

import attrs
from attrs.validators import ge, gt, optional

from mage_core.generation import Request, Response
from mage_core.model import Model, ModelOptions
from mage_core.protocols import Engine, Generator


@attrs.frozen
class Local:
    """Samples the policy in this process, and computes each distinct prefix once."""

    trains: ClassVar[bool] = True
    exact: ClassVar[bool] = True

    cache_gb: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """Room for keys and values: by default 1 on a CPU, and half of what is free on a GPU."""
    max_sequences: int = attrs.field(default=256, validator=ge(1))
    """Requests that are sampled at once."""

    def start(self, model: Model) -> Generator:
        policy = model.policy
        from mage_core.policy.engine import LocalEngine

        return LocalEngine(policy, self.cache_gb, self.max_sequences)


@attrs.frozen
class Random:
    """Picks among the legal actions with equal chance, with no model."""

    trains: ClassVar[bool] = False
    exact: ClassVar[bool] = False

    def start(self, model: Model) -> Generator:
        return self

    async def generate(self, request: Request) -> Response:
        choice = random.Random(request.seed).choice(request.choices or ["nothing"])
        return Response(f"<{request.tag}>{choice}</{request.tag}>" if request.tag else choice)

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def release(self) -> None:
        pass

    def sync(self) -> None:
        pass


class EnginePool:
    """The run's own engine, and any other that an opponent or a reflector asks for."""

    def __init__(self, engine: Engine, model: ModelOptions) -> None:
        self.model = Model(model)
        self._own = engine
        self._started: dict[tuple[Engine, ModelOptions | None], Generator] = {}

    def __call__(
        self, engine: Engine | None = None, model: ModelOptions | None = None
    ) -> Generator:
        key = (engine or self._own, model)
        if key not in self._started:
            self._started[key] = key[0].start(Model(model) if model else self.model)
        return self._started[key]

    def release(self) -> None:
        for generator in self._started.values():
            generator.release()

    def sync(self) -> None:
        for (_, model), generator in self._started.items():
            if model is None:
                generator.sync()
