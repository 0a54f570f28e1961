"""Loss terms that optimizers share. Every argument and result has the shape [tokens]."""

import torch
from torch import Tensor

MAX_LOG_RATIO = 20.0


def clipped_surrogate(
    logprobs: Tensor, old_logprobs: Tensor, advantages: Tensor, clip: float, dual_clip: float
) -> Tensor:
    """PPO's loss. Under a negative advantage, the ratio also counts for at most `dual_clip`."""
    ratio = (logprobs - old_logprobs).clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO).exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
    return -torch.where(advantages < 0, torch.maximum(gain, dual_clip * advantages), gain)


def kl_estimate(logprobs: Tensor, reference_logprobs: Tensor) -> Tensor:
    """The k3 estimate of the divergence from the reference, which is never negative."""
    log_ratio = (reference_logprobs - logprobs).clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO)
    return log_ratio.expm1() - log_ratio
