"""Log-probabilities and entropies from logits, with one copy of them where autograd keeps five."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

# On a CPU, a block stays in the cache from one operation to the next.
BLOCK = {"cpu": 2**19, "cuda": 2**26}
LEAST_LOGPROB = -1e4


class Softmax(torch.autograd.Function):
    """[rows, choices] -> [2, picks]: each picked entry's log-probability, and its row's entropy."""

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, rows: Tensor, columns: Tensor, temperature: float
    ) -> Tensor:
        logprobs, entropies = logits.new_empty(logits.shape), logits.new_empty(len(logits))
        for block in _blocks(logits):
            own = (logits[block] / temperature).log_softmax(-1)
            # A masked choice has -inf, and 0 times that is no number.
            own = torch.clamp(own, min=LEAST_LOGPROB, out=logprobs[block])
            entropies[block] = -own.exp().mul_(own).sum(-1)
        ctx.save_for_backward(logprobs, entropies, rows, columns)
        ctx.temperature = temperature
        return torch.stack([logprobs[rows, columns], entropies[rows]])

    @staticmethod
    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor, None, None, None]:
        logprobs, entropies, rows, columns = ctx.saved_tensors
        picks = given[0] / ctx.temperature
        # Unlike indexing, index_add_ adds in a fixed order on a CPU.
        by_logprob, by_entropy = picks.new_zeros(2, len(logprobs)).index_add_(1, rows, -picks)
        offsets = by_logprob + by_entropy * entropies
        for block in _blocks(logprobs):
            own = logprobs[block]
            chances = own.exp()
            own.mul_(by_entropy[block, None]).add_(offsets[block, None]).mul_(chances)
        logprobs.view(-1).index_add_(0, rows * logprobs.shape[1] + columns, picks[0])
        return logprobs, None, None, None


def _blocks(table: Tensor) -> Iterator[slice]:
    size = max(1, BLOCK[table.device.type] // table.shape[1])
    return (slice(start, start + size) for start in range(0, len(table), size))
