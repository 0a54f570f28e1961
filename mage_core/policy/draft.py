"""A response while it is being sampled."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from mage_core.generation import Request, Response, Sampling
from mage_core.policy.codec import Branches, Codec


class Draft:
    def __init__(self, request: Request, codec: Codec, context: int | None = None) -> None:
        context = context or codec.context
        self.request = request
        self.rng = random.Random(request.seed)
        self.response: Response | None = None
        """Set when it is finished, which may be at once."""
        self._codec = codec
        self._prompt = codec.prompt(request)
        self.tokens = list(self._prompt)
        self._logprobs: list[float] = []
        self._masks: list[tuple[int, ...]] = []
        self._branches: Branches | None
        self._branches, room = codec.branches(request) if request.constrained else (None, 1)
        self.longest = len(self._prompt) + room
        """The most tokens that it can come to."""
        if len(self._prompt) > request.max_prompt_tokens or self.longest > context:
            self.response = Response(overflow=True)
        elif self._branches:
            self._take_forced()
        else:
            self.longest = min(len(self._prompt) + request.max_response_tokens, context)

    @property
    def mask(self) -> tuple[int, ...] | None:
        """The tokens that may come next, if not all."""
        return tuple(self._branches) if self._branches else None

    def take(self, token: int, logprob: float) -> None:
        self._append(token, logprob)
        if self._branches:
            self._take_forced()
            return
        ended = self._codec.ends(self.request, token)
        if ended or len(self.tokens) == self.longest:
            text = self._codec.text(self.request, self.tokens[len(self._prompt) :])
            self._finish(text, truncated=not ended)

    def _take_forced(self) -> None:
        while self.response is None and self._branches and len(self._branches) == 1:
            self._append(next(iter(self._branches)), 0.0)

    def _append(self, token: int, logprob: float) -> None:
        self.tokens.append(token)
        self._logprobs.append(logprob)
        if self._branches:
            self._masks.append(tuple(self._branches))
            following = self._branches[token]
            if isinstance(following, str):
                self._finish(following, truncated=False)
            else:
                self._branches = following

    def _finish(self, text: str, truncated: bool) -> None:
        sampled = tuple(self.tokens[len(self._prompt) :])
        masks = tuple(self._masks) or None
        self.response = Response(
            text, self._prompt, sampled, tuple(self._logprobs), masks, truncated
        )


def draw(logits: Tensor, sampling: Sampling, dice: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Picks a column of each row with a number from [0, 1), and gives its log-probability."""
    logprobs = (logits / (sampling.temperature or 1.0)).log_softmax(-1)
    weights, order = logprobs.exp(), None
    top_k = 1 if sampling.temperature == 0 else sampling.top_k
    if top_k or sampling.top_p < 1:
        weights, order = weights.topk(min(top_k or logits.shape[1], logits.shape[1]))
        before = weights.cumsum(-1) - weights
        weights = weights * (before < sampling.top_p * weights.sum(-1, keepdim=True))
    totals = weights.cumsum(-1)
    # The largest fp32 number below 1 keeps each mark inside the last token that has any weight.
    shares = torch.tensor(dice, device=logits.device).clamp(max=1 - 2**-24)
    columns = torch.searchsorted(totals, shares[:, None] * totals[:, -1:], right=True)
    columns = columns if order is None else order.gather(1, columns)
    return columns[:, 0], logprobs.gather(1, columns)[:, 0]
