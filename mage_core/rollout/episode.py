"""One meta-episode, as a coroutine: play, reflect, play again."""

import functools

import attrs

from mage_core.config.schema import Config, Member
from mage_core.game import Observation
from mage_core.generation import Request, Response, Sampling
from mage_core.protocols import EngineSource, Entry, Environment, Review, Setting, resolved
from mage_core.rollout.answers import tagged
from mage_core.rollout.attempt import Attempt, Rival
from mage_core.rollout.prompts import Prompts, Step
from mage_core.seeds import Seeds
from mage_core.trajectory import MetaEpisode, Outcome, Turn

MAX_ANSWER_CHARACTERS = 2000


@attrs.frozen
class Stage:
    """What all meta-episodes of a rollout share."""

    config: Config
    environment: Environment
    prompts: Prompts
    engines: EngineSource
    sampling: Sampling


@attrs.frozen
class Assignment:
    """What one meta-episode is to play."""

    group: str
    tasks: tuple[str, ...]
    """One for each attempt."""
    opponent: Member | None
    shared: Seeds
    """The same for the whole group."""
    own: Seeds


class Episode:
    def __init__(self, stage: Stage, assignment: Assignment) -> None:
        self._stage = stage
        self._assignment = assignment
        self._rollout = stage.config.rollout
        self._engine = stage.engines()
        self._turns: list[Turn] = []
        self._outcomes: list[Outcome] = []
        self._memory: tuple[Entry, ...] = ()
        self._forgotten = 0

    async def run(self) -> MetaEpisode:
        assignment, episodes = self._assignment, self._stage.config.episodes
        rival = None
        if assignment.opponent:
            setting = self._setting(assignment.shared.at("habit"))
            rival = await Rival.start(assignment.opponent, setting, assignment.own)
        for number, task in enumerate(assignment.tasks):
            chance = assignment.shared.at(number if episodes.retry == "fresh" else 0)
            attempt = await Attempt.start(self._stage.environment, task, chance, rival)
            steps = await self._play(attempt, number)
            last = attempt.observation
            reward = sum(turn.reward for turn in self._turns if turn.attempt == number)
            self._outcomes.append(
                Outcome(
                    task,
                    reward,
                    last.success,
                    last.shown,
                    last.category,
                    last.winnable,
                    dict(last.measures),
                )
            )
            if number + 1 == len(assignment.tasks) or (last.success and episodes.stop_on_success):
                break
            transcript = self._stage.prompts.transcript(steps, last, reward)
            await self._reflect(Entry(number, "transcript", transcript), last)
        return MetaEpisode(
            group=assignment.group,
            opponent=rival.label if rival else None,
            turns=tuple(self._turns),
            outcomes=tuple(self._outcomes),
            forgotten=self._forgotten,
        )

    async def _play(self, attempt: Attempt, number: int) -> list[Step]:
        steps: list[Step] = []
        unclaimed = attempt.observation.reward
        if attempt.observation.done:
            # The game ended before the agent's first move, and its reward still needs a turn.
            self._turns.append(Turn(attempt=number, kind="play", reward=unclaimed))
        while not (seen := attempt.observation).done:
            prompt = self._stage.prompts.play(self._memory, steps, seen)
            response, action = await self._ask(
                prompt, "action", (number, len(steps)), seen.actions, seen.form
            )
            if response.overflow:
                await attempt.give_up("context")
            else:
                await attempt.step(action)
                steps.append(Step(seen.shown, action))
            invalid = not response.overflow and (attempt.observation.invalid or not action)
            self._turns.append(
                Turn(
                    attempt=number,
                    kind="play",
                    anchor=seen.anchor,
                    reward=unclaimed + attempt.observation.reward,
                    penalty=self._penalty(response, invalid),
                    observation=seen.shown,
                    answer=action,
                    invalid=invalid,
                    response=response,
                )
            )
            unclaimed = 0.0
        return steps

    async def _reflect(self, transcript: Entry, last: Observation) -> None:
        review = Review(
            transcript,
            self._memory,
            functools.partial(self._remark, transcript, last),
            self._setting(self._assignment.own.at("reflector", transcript.attempt)),
        )
        memory = list(await resolved(self._stage.config.reflector.reflect(review)))
        excess = (
            sum(self._engine.count_tokens(e.text) for e in memory) - self._rollout.memory_tokens
        )
        while excess > 0:
            excess -= self._engine.count_tokens(memory.pop(0).text)
            self._forgotten += 1
        self._memory = tuple(memory)

    async def _remark(self, transcript: Entry, last: Observation) -> list[Entry]:
        prompt = self._stage.prompts.reflect(self._memory, transcript, last)
        number = transcript.attempt + 1
        earlier = sum(turn.attempt == number for turn in self._turns)
        response, remark = await self._ask(prompt, "remark", (number, earlier), last.remarks)
        invalid = not remark and not response.overflow
        self._turns.append(
            Turn(
                attempt=number,
                kind="reflect",
                penalty=self._penalty(response, invalid),
                observation=transcript.text,
                answer=remark,
                invalid=invalid,
                response=response,
            )
        )
        return [Entry(transcript.attempt, "remark", remark)] if remark else []

    async def _ask(
        self,
        prompt: str,
        tag: str,
        turn: tuple[int, int],
        choices: tuple[str, ...] | None,
        form: str | None = None,
    ) -> tuple[Response, str]:
        free = self._rollout.actions == "text"
        # Where tags are not asked for, the model is led up to the form's blank.
        opening, _, closing = ("" if free or choices else form or "").rpartition("...")
        closing = closing if opening else ""
        request = Request(
            prompt=prompt + opening,
            seed=self._assignment.own.seed(tag, *turn),
            tag=tag if free else None,
            choices=choices,
            stop=closing or "\n",
            sampling=self._stage.sampling,
            max_prompt_tokens=self._rollout.max_prompt_tokens,
            max_response_tokens=self._rollout.max_response_tokens,
        )
        response = await self._engine.generate(request)
        answer = tagged(response.text, tag) if free else opening + response.text + closing
        return response, answer[:MAX_ANSWER_CHARACTERS]

    def _penalty(self, response: Response, invalid: bool) -> float:
        written = len(response.response_ids) if response.masks is None else 0
        overlong = max(0.0, 2 * written / self._rollout.max_response_tokens - 1)
        return invalid * self._rollout.invalid_penalty + overlong * self._rollout.length_penalty

    def _setting(self, seeds: Seeds) -> Setting:
        return Setting(self._stage.environment, seeds.rng(), self._stage.engines)
