"""The agent's side of a meta-episode: what it is asked, what it answers and what it remembers."""

import functools
from collections.abc import Sequence

import attrs

from mage_core.config.schema import Config
from mage_core.game import Observation
from mage_core.generation import Request, Response, Sampling
from mage_core.protocols import Archive, EngineSource, Environment, Review, Setting, resolved
from mage_core.rollout.answers import tagged
from mage_core.rollout.prompts import Prompts, Step
from mage_core.seeds import Seeds
from mage_core.trajectory import Entry, Turn

MAX_ANSWER_CHARACTERS = 2000


@attrs.frozen
class Stage:
    """What all meta-episodes of a rollout share."""

    config: Config
    environment: Environment
    prompts: Prompts
    engines: EngineSource
    sampling: Sampling
    archive: Archive | None = attrs.field(init=False)

    @archive.default
    def _archive(self) -> Archive | None:
        return self.config.reflector if isinstance(self.config.reflector, Archive) else None


class Mind:
    def __init__(self, stage: Stage, seeds: Seeds) -> None:
        self.attempt = 0
        self.memory: tuple[Entry, ...] = ()
        self.forgotten = 0
        self.turns: list[Turn] = []
        self._stage = stage
        self._seeds = seeds
        self._rollout = stage.config.rollout
        self._engine = stage.engines()
        self._task = ""
        self._steps: list[Step] = []
        self._asked = 0

    async def begin(self, first: Observation, memory: tuple[Entry, ...] | None = None) -> None:
        """Starts an attempt, with the given memory or else its own."""
        self._task, self._steps = f"{first.goal}\n{first.shown}".strip(), []
        if memory is not None:
            self.memory = memory
        elif self._stage.archive and not self.attempt:
            recalled = self._stage.archive.recall(self._task, self._setting("recall"))
            self._remember(await resolved(recalled))

    async def act(self, seen: Observation) -> tuple[Response, str]:
        prompt = self._stage.prompts.play(self.memory, self._steps, seen)
        turn = (self.attempt, len(self._steps))
        response, action = await self._answer(prompt, "action", turn, seen.actions, seen.form)
        if not response.overflow:
            self._steps.append(Step(seen.shown, action))
        return response, action

    async def reflect(self, last: Observation, reward: float, final: bool) -> tuple[Entry, ...]:
        """Updates the memory after an attempt, and returns the entries that are new."""
        text = self._stage.prompts.transcript(self._steps, last, reward)
        transcript = Entry(self.attempt, "transcript", text)
        remark = _no_remark if final else functools.partial(self._remark, transcript, last)
        setting = self._setting("reflector", self.attempt)
        review = Review(
            transcript, self.memory, remark, setting, self._task, reward, last.success, self._ask
        )
        memory = await resolved(self._stage.config.reflector.reflect(review))
        if not final:
            self._remember(memory)
        return tuple(entry for entry in memory if entry not in review.memory)

    def penalty(self, response: Response, invalid: bool) -> float:
        written = response.lengths[1] if response.masks is None else 0
        overlong = max(0.0, 2 * written / self._rollout.max_response_tokens - 1)
        return invalid * self._rollout.invalid_penalty + overlong * self._rollout.length_penalty

    def _remember(self, entries: Sequence[Entry]) -> None:
        sizes = [self._engine.count_tokens(entry.text) for entry in entries]
        excess, dropped = sum(sizes) - self._rollout.memory_tokens, 0
        while excess > 0:
            excess, dropped = excess - sizes[dropped], dropped + 1
        self.memory = tuple(entries[dropped:])
        self.forgotten += dropped

    async def _remark(self, transcript: Entry, last: Observation) -> list[Entry]:
        prompt = self._stage.prompts.reflect(self.memory, transcript, last)
        number = self.attempt + 1
        earlier = sum(turn.attempt == number for turn in self.turns)
        response, remark = await self._answer(prompt, "remark", (number, earlier), last.remarks)
        invalid = not remark and not response.overflow
        self.turns.append(
            Turn(
                attempt=number,
                kind="reflect",
                penalty=self.penalty(response, invalid),
                observation=transcript.text,
                answer=remark,
                invalid=invalid,
                response=response,
            )
        )
        return [Entry(transcript.attempt, "remark", remark)] if remark else []

    async def _ask(self, prompt: str, tag: str) -> str:
        self._asked += 1
        return (await self._generate(prompt, self._seeds.seed("ask", self._asked), tag)).text

    async def _answer(
        self,
        prompt: str,
        tag: str,
        turn: tuple[int, int],
        choices: tuple[str, ...] | None,
        form: str | None = None,
    ) -> tuple[Response, str]:
        seed = self._seeds.seed(tag, *turn)
        if self._rollout.actions == "text":
            response = await self._generate(prompt, seed, tag, choices)
            return response, tagged(response.text, tag)[:MAX_ANSWER_CHARACTERS]
        # Where tags are not asked for, the model is led up to the form's blank.
        opening, _, closing = ("" if choices else form or "").rpartition("...")
        closing = closing if opening else ""
        response = await self._generate(prompt + opening, seed, None, choices, closing or "\n")
        return response, (opening + response.text + closing)[:MAX_ANSWER_CHARACTERS]

    async def _generate(
        self,
        prompt: str,
        seed: int,
        tag: str | None,
        choices: tuple[str, ...] | None = None,
        stop: str = "\n",
    ) -> Response:
        return await self._engine.generate(
            Request(
                prompt=prompt,
                seed=seed,
                tag=tag,
                choices=choices,
                stop=stop,
                sampling=self._stage.sampling,
                max_prompt_tokens=self._rollout.max_prompt_tokens,
                max_response_tokens=self._rollout.max_response_tokens,
            )
        )

    def _setting(self, *stream: int | str) -> Setting:
        stage = self._stage
        return Setting(stage.environment, self._seeds.rng(*stream), stage.engines, stage.config)


async def _no_remark() -> list[Entry]:
    """A remark is a turn of the next attempt, so none follows the last."""
    return []
