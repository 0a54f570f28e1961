"""The local engine: continuous batching over a cache of shared prefixes."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from mage_core.cohort import parked, settled
from mage_core.errors import TrainingError, UserError, out_of_memory
from mage_core.generation import Request, Response
from mage_core.policy.cache import PrefixCache, slot_bytes
from mage_core.policy.draft import Draft, draw
from mage_core.policy.floor import recorded
from mage_core.policy.job import Job
from mage_core.policy.packed import Packer, can_pack
from mage_core.policy.policy import Policy
from mage_core.policy.tiles import CachedAttention, Span

NEW_TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 16384}
# With so few sequences a pass waits for the weights, and a few more tokens are almost free.
GUESSING_UP_TO = 16


class LocalEngine:
    """With a `device`, it samples a copy of the weights there, which only `sync` renews."""

    def __init__(
        self,
        policy: Policy,
        cache_gb: float | None,
        max_sequences: int,
        device: torch.device | None = None,
    ) -> None:
        self._source = policy
        self._device = policy.device if policy.team.sharded and device is None else device
        self._copy: Policy | None = None
        self._packer = Packer(policy.model)
        self.exact = self._device is None
        self._floor_height = policy.floor.height if self.exact else 0
        self._cache_gb = cache_gb
        self._max_sequences = max_sequences
        self._cache: PrefixCache | None = None
        self._arrived: list[Job] = []
        self._server: asyncio.Task[None] | None = None
        self.tokens_computed = 0
        self.sync()

    @property
    def _policy(self) -> Policy:
        source = self._source
        # In bf16 each token would cast all the weights anew. Adapters save memory, so they stay.
        faster = source.dtype != torch.float32 or can_pack(source.device, source.dtype)
        if self._copy is None and faster and not source.has_adapters:
            self._copy = self._prepared(source.snapshot(copy=False))
        return self._copy or source

    async def generate(self, request: Request) -> Response:
        draft = Draft(request, self._source.codec)
        if draft.response:
            return draft.response
        job = Job(draft, asyncio.get_running_loop().create_future())
        self._arrived.append(job)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await parked(job.answer)

    def count_tokens(self, text: str) -> int:
        return self._source.codec.count(text)

    def release(self) -> None:
        if self._cache and self._floor_height:
            self._source.floor.keep(self._cache.slots, self._cache.floor)
        self._cache = None
        if self._device is None:
            self._copy = None

    def sync(self) -> None:
        self._cache = self._copy = None
        if self._device:
            with out_of_memory("in copying the weights to engine.device."):
                self._copy = self._prepared(self._source.snapshot(self._device))

    def _prepared(self, snapshot: Policy) -> Policy:
        if can_pack(snapshot.device, snapshot.dtype):
            self._packer.pack(snapshot.model)
        return snapshot

    async def _serve(self) -> None:
        waiting: deque[Job] = deque()
        running: list[Job] = []
        try:
            while waiting or running or self._arrived:
                # A GPU's results vary anyway, so it doesn't wait for slow environments.
                await (settled() if self._policy.device.type == "cpu" else asyncio.sleep(0))
                waiting += sorted(
                    self._arrived, key=lambda j: (j.draft.tokens, j.draft.request.seed)
                )
                self._arrived = []
                with out_of_memory("in sampling. Lower engine.cache_gb or engine.max_sequences."):
                    self._advance(running, waiting)
                for job in running:
                    if job.draft.response and not job.answer.done():
                        job.answer.set_result(job.draft.response)
                running = [job for job in running if not job.answer.done()]
        except BaseException as error:
            self._cache = None  # It may name slots that were never written.
            unanswered, self._arrived = [*running, *waiting, *self._arrived], []
            if not isinstance(error, Exception):
                raise
            for job in unanswered:
                if not job.answer.done():
                    job.answer.set_exception(error)

    @torch.inference_mode()
    def _advance(self, running: list[Job], waiting: deque[Job]) -> None:
        """Admits what fits, and samples at least one token for every running job."""
        cache = self._cache = self._cache or PrefixCache(self._capacity())
        spans: list[Span] = []
        tokens: list[int] = []
        depths: list[int] = []
        rows: dict[int, int] = {}
        policy = self._policy
        guessing = policy.shares_prefixes and len(running) + len(waiting) <= GUESSING_UP_TO

        def schedule(job: Job) -> None:
            draft, sequence, job.guess = job.draft, job.draft.tokens, ()
            if guessing and not draft.mask:
                job.guess = job.guesser.guess(sequence)[: draft.longest - len(sequence) - 1]
            if len(sequence) + len(job.guess) - len(job.path) > cache.room:
                cache.keep_only(other.path for other in running)
            new = cache.extend(job.path, sequence)
            if not new:
                # A token that was cached in the middle of a prompt has left no output.
                last, job.guess = job.path[-1], ()
                new = int(last not in rows and last not in cache.outputs)
            elif job.guess:
                sequence = [*sequence, *job.guess]
                new += cache.extend(job.path, sequence)
            if new:
                spans.append(Span(tuple(job.path), range(len(tokens), len(tokens) + new)))
                rows.update(zip(job.path[-new:], spans[-1].rows, strict=True))
                tokens.extend(sequence[-new:])
                depths.extend(range(len(sequence) - new, len(sequence)))

        for job in running:
            schedule(job)
        spare = cache.capacity - sum(job.draft.longest for job in running)
        while waiting and len(running) < self._max_sequences and waiting[0].draft.longest <= spare:
            running.append(waiting.popleft())
            spare -= running[-1].draft.longest
            schedule(running[-1])
            if len(tokens) >= NEW_TOKENS_AT_ONCE[policy.device.type]:
                break
        if not running:
            needed = waiting[0].draft.longest
            raise UserError(
                f"a turn of {needed} tokens doesn't fit the cache: raise engine.cache_gb"
            )

        wanted = {slot: job for job in running for slot in job.ends if slot not in cache.outputs}
        if wanted and policy.shares_prefixes:
            attend = CachedAttention(cache, spans, policy.device)
            with recorded(policy.layers[: self._floor_height]) as outputs:
                hidden = policy.hidden(tokens, depths, attend)
            if outputs:
                cache.store_floor(attend.slots, *outputs)
            cache.outputs.update(zip(wanted, hidden[[rows[s] for s in wanted]], strict=True))
            self.tokens_computed += len(tokens)
        else:
            for slot, job in wanted.items():
                cache.outputs[slot] = policy.hidden(job.draft.tokens)[-1].clone()
        self._sample(running, cache.outputs)

    def _sample(self, running: Sequence[Job], outputs: Mapping[int, Tensor]) -> None:
        alike = defaultdict(list)
        for job in running:
            alike[job.draft.request.sampling, job.draft.request.constrained].append(job)
        for (sampling, _), jobs in alike.items():
            states = torch.stack([outputs[slot] for job in jobs for slot in job.ends])
            if not states.isfinite().all():
                raise TrainingError("the model's output is not finite")
            masks = [mask for job in jobs if (mask := job.draft.mask)]
            dice = [each for job in jobs for each in job.dice()]
            columns, logprobs = draw(self._policy.logits(states, masks or None), sampling, dice)
            sampled = zip(columns.tolist(), logprobs.tolist(), strict=True)
            for job in jobs:
                job.take([next(sampled) for _ in job.ends])

    def _capacity(self) -> int:
        device = self._policy.device
        size = (self._cache_gb or 1) * 2**30
        if device.type == "cuda" and self._cache_gb is None:
            idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
            size = (torch.cuda.mem_get_info(device)[0] + idle) / 2
        return int(size // slot_bytes(self._policy.model.config, self._policy.dtype))
