"""An opponent that is a language model, for any game."""

import random
from collections.abc import Sequence
from typing import Any, cast

import attrs
from attrs.validators import ge

from mage_core import (
    Config,
    Engine,
    GameView,
    Generator,
    LocalEngine,
    MetaEpisode,
    ModelOptions,
    Request,
    Sampling,
    Setting,
    TrainingError,
    as_listed,
    tagged,
)

# For a chat template, and for an engine that can only estimate a prompt's length.
SPARE_TOKENS = 64


@attrs.define
class _Purse:
    spent: int = 0
    promised: int = 0
    """The most that the requests in flight can cost."""


@attrs.frozen
class Llm:
    """A language model with a persona."""

    tuning = ("budget",)

    persona: str = "You play to win."
    """Opens its prompt."""
    engine: Engine | None = None
    """By default the run's own, unless that is being trained. Then `local`."""
    model: ModelOptions | None = None
    """By default the run's starting model."""
    temperature: float = attrs.field(default=0.7, validator=ge(0))
    """0 takes the likeliest token."""
    max_response_tokens: int = attrs.field(default=48, validator=ge(1))
    """Of each message."""
    attempts_recalled: int = attrs.field(default=2, validator=ge(0))
    """Earlier attempts whose end its prompt shows."""
    budget: int = attrs.field(default=2_000_000, validator=ge(0))
    """Tokens, in and out, that it may spend in each process of a run. Then the run stops."""
    _purse: _Purse = attrs.field(init=False, factory=_Purse, eq=False, repr=False)

    def start(self, setting: Setting) -> "Speaker":
        config = cast(Config, setting.config)
        engine = self.engine or (LocalEngine() if config.engine.trains else config.engine)
        generator = setting.engine(engine, self.model or config.model.starting())
        return Speaker(self, self._purse, generator, setting.environment.rules)

    def absorb(self, episodes: Sequence[MetaEpisode]) -> None:
        """Spending is counted as it happens, and has no say in how it plays."""

    def state_dict(self) -> dict[str, Any]:
        return {"spent": self._purse.spent}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._purse.spent = state["spent"]


@attrs.frozen
class Speaker:
    options: Llm
    purse: _Purse
    generator: Generator
    rules: str

    async def act(self, view: GameView, rng: random.Random) -> str:
        options = self.options
        recalled = view.earlier[::-1][: options.attempts_recalled][::-1]
        parts = [options.persona, self.rules, *(f"An earlier game:\n{v.text}" for v in recalled)]
        # Listed actions are chosen among. Anything else is a chat message.
        ending = "Your move: " if view.actions else "Put your next message in <action></action>."
        request = Request(
            prompt="\n\n".join([*parts, f"This game:\n{view.text}", ending]),
            seed=rng.getrandbits(63),
            tag=None if view.actions else "action",
            choices=view.actions,
            sampling=Sampling(options.temperature),
            max_prompt_tokens=2**31,
            max_response_tokens=options.max_response_tokens,
        )
        text = await self._paid_for(request)
        if not view.actions:
            spoken = text.rpartition("</think>")[2].partition("<think>")[0]
            return " ".join((tagged(text, "action") or spoken).split())
        action = as_listed(text, view.actions)
        return action if action in view.actions else rng.choice(view.actions)

    async def _paid_for(self, request: Request) -> str:
        """Sets aside what a request can cost before making it, so the budget is never passed."""
        purse, budget = self.purse, self.options.budget
        asked = "\n".join([request.prompt, *(request.choices or ())])
        most = self.generator.count_tokens(asked) + SPARE_TOKENS + request.max_response_tokens
        if purse.spent + purse.promised + most > budget:
            raise TrainingError(
                f"the llm opponent has spent {purse.spent:,} tokens, and its next requests could "
                f"pass its budget of {budget:,}. Raise `budget` to go on."
            )
        purse.promised += most
        try:
            response = await self.generator.generate(request)
        finally:
            purse.promised -= most
        if response.overflow:
            raise ValueError("the llm opponent's prompt is longer than its context")
        # An endpoint that reports no usage is charged in full.
        purse.spent += most if response.usage == (0, 0) else sum(response.lengths)
        return response.text
