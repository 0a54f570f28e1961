"""Feeds the meta-episodes' requests into vLLM's running batch."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

import torch

from mage_core import Model, Request, Response, UserError
from mage_core.policy import Draft, draw
from mage_plugin_vllm.server import Server

# vLLM's own limits.
MOST_TOKENS_SCORED = 256
TEMPERATURES = (0.01, 2.0)

Fork = tuple[tuple[int, ...], tuple[int, ...]]


class Sampler:
    def __init__(self, server: Server, model: Model) -> None:
        self._server = server
        self._codec = model.codec
        self._numbers = itertools.count()
        self._running: dict[str, tuple[Callable[[Any], bool], asyncio.Future[None]]] = {}
        self._forks: dict[Fork, asyncio.Task[list[float]]] = {}
        self._stepper: asyncio.Task[None] | None = None

    async def generate(self, request: Request) -> Response:
        draft = Draft(request, self._codec, self._server.context)
        while draft.response is None:
            await (self._choose(draft, draft.mask) if draft.mask else self._write(draft))
        return draft.response

    def count_tokens(self, text: str) -> int:
        return self._codec.count(text)

    def release(self) -> None:
        self._server.rest()

    def sync(self) -> None:
        self._server.sync()

    async def _write(self, draft: Draft) -> None:
        sampling = draft.request.sampling
        if sampling.temperature and not TEMPERATURES[0] <= sampling.temperature <= TEMPERATURES[1]:
            raise UserError("vLLM writes free text only at temperatures from 0.01 to 2")

        def take(output: Any) -> bool:
            for token, logprobs in zip(output.token_ids, output.logprobs or (), strict=True):
                if draft.response is None:
                    draft.take(token, logprobs[token].logprob)
            return draft.response is not None

        await self._run(
            draft.tokens,
            take,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            top_k=sampling.top_k,
            seed=draft.request.seed,
            max_tokens=draft.longest - len(draft.tokens),
            stop_token_ids=list(self._codec.end_tokens),
            logprobs=0,
        )

    async def _choose(self, draft: Draft, mask: tuple[int, ...]) -> None:
        """vLLM scores the allowed tokens, and core draws one just as for the local engine."""
        parts = range(0, len(mask), MOST_TOKENS_SCORED)
        forks = [(tuple(draft.tokens), mask[n : n + MOST_TOKENS_SCORED]) for n in parts]
        logits = [logit for fork in forks for logit in await self._scored(fork)]
        column, logprob = draw(torch.tensor([logits]), draft.request.sampling, [draft.rng.random()])
        draft.take(mask[int(column)], float(logprob))

    def _scored(self, fork: Fork) -> "asyncio.Future[list[float]]":
        """Meta-episodes that stand at the same fork at the same time share one request."""
        if fork not in self._forks:
            self._forks[fork] = asyncio.create_task(self._score(*fork))
            self._forks[fork].add_done_callback(lambda _: self._forks.pop(fork))
        return asyncio.shield(self._forks[fork])

    async def _score(self, tokens: tuple[int, ...], allowed: tuple[int, ...]) -> list[float]:
        logits: list[float] = []

        def take(output: Any) -> bool:
            logits.extend(output.logprobs[0][token].logprob for token in allowed)
            return True

        await self._run(list(tokens), take, max_tokens=1, logprob_token_ids=list(allowed))
        return logits

    async def _run(self, tokens: list[int], take: Callable[[Any], bool], **options: Any) -> None:
        """Hands each piece of output to `take`, until that has had enough."""
        import vllm

        engine, name = self._server.ready(), str(next(self._numbers))
        streamed = vllm.sampling_params.RequestOutputKind.DELTA
        parameters = vllm.SamplingParams(
            **options, detokenize=False, ignore_eos=True, output_kind=streamed
        )
        engine.add_request(name, vllm.inputs.tokens_input(list(tokens)), parameters)
        self._running[name] = (take, asyncio.get_running_loop().create_future())
        if self._stepper is None or self._stepper.done():
            self._stepper = asyncio.create_task(self._step(engine))
        try:
            await self._running[name][1]
        finally:
            del self._running[name]
            engine.abort_request([name])

    async def _step(self, engine: Any) -> None:
        try:
            while any(not done.done() for _, done in self._running.values()):
                for output in engine.step():
                    take, done = self._running.get(output.request_id, (None, None))
                    if (
                        take
                        and done
                        and not done.done()
                        and (take(output.outputs[0]) or output.finished)
                    ):
                        done.set_result(None)
                await asyncio.sleep(0)
        except Exception as error:
            for _, done in self._running.values():
                if not done.done():
                    done.set_exception(error)
