"""AdamW over weights that may be sharded, with moments that may be kept off the GPU."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from mage_core import Team
from mage_core.policy import assign, is_sharded, local, whole
from mage_plugin_grpo.options import Grpo

MOMENTS = ("exp_avg", "exp_avg_sq")
USABLE_SHARE = 0.8


class Adam:
    def __init__(self, weights: Sequence[nn.Parameter], options: Grpo, team: Team) -> None:
        self._weights = weights
        self._options = options
        self._team = team
        self._steps = 0
        offload = _crowded(weights) if options.offload is None else options.offload
        self._moments = [[_zeros(local(weight), offload) for _ in MOMENTS] for weight in weights]

    def clear(self) -> None:
        for weight in self._weights:
            weight.grad = None

    def gradient_norm(self) -> Tensor:
        """Averages the ranks' gradients, as FSDP has already done for the weights that it holds."""
        for weight in self._weights:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
        sharded = [local(weight.grad) for weight in self._weights if is_sharded(weight)]
        copied = [local(weight.grad) for weight in self._weights if not is_sharded(weight)]
        if copied and self._team.size > 1:
            self._team.add_up(*copied)
            torch._foreach_div_(copied, self._team.size)
        device = self._weights[0].device
        squares = [nn.utils.get_total_norm(each).to(device).square() for each in (sharded, copied)]
        self._team.add_up(squares[0])
        return (squares[0] + squares[1]).sqrt()

    def step(self, rates: Sequence[float], norm: Tensor) -> None:
        """Takes each weight's learning rate, and clips the gradient by its norm."""
        options, self._steps = self._options, self._steps + 1
        shrink = ((norm + 1e-6) / options.gradient_clip).clamp(min=1)
        for weight, moments, rate in zip(self._weights, self._moments, rates, strict=True):
            part = local(weight)
            if not part.numel():
                continue
            # Offloaded moments visit the GPU one weight at a time.
            near = [moment.to(part.device, non_blocking=True) for moment in moments]
            adamw(
                [part],
                [local(weight.grad)],
                near[:1],
                near[1:],
                [],
                [torch.full((), self._steps - 1.0, device=part.device)],
                fused=True,
                grad_scale=shrink,
                amsgrad=False,
                beta1=options.momentum,
                beta2=0.999,
                lr=rate,
                weight_decay=options.weight_decay,
                eps=1e-8,
                maximize=False,
            )
            for moment, updated in zip(moments, near, strict=True):
                if moment is not updated:
                    moment.copy_(updated)

    def state_dict(self) -> dict[str, Any]:
        """Whole tensors, laid out as torch's own, so any number of ranks can take them up."""
        state = {}
        for number, (weight, moments) in enumerate(zip(self._weights, self._moments, strict=True)):
            if is_sharded(weight):
                moments = [whole(weight, moment.to(weight.device)) for moment in moments]
            if self._team.leads:
                state[number] = {"step": torch.tensor(float(self._steps))}
                state[number] |= {n: m.cpu() for n, m in zip(MOMENTS, moments, strict=True)}
        return {"state": state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for number, saved in state["state"].items():
            self._steps = int(saved["step"])
            for name, moment in zip(MOMENTS, self._moments[number], strict=True):
                assign(self._weights[number], saved[name], moment)


def _zeros(like: Tensor, offload: bool) -> Tensor:
    if offload and like.is_cuda:
        return torch.zeros(like.shape, pin_memory=True)
    return torch.zeros_like(like)


def _crowded(weights: Sequence[nn.Parameter]) -> bool:
    """Whether gradients and moments would leave the GPU too little room for activations."""
    device = weights[0].device
    if device.type != "cuda":
        return False
    needed = torch.cuda.memory_allocated(device) + 3 * sum(local(w).nbytes for w in weights)
    return needed > USABLE_SHARE * torch.cuda.get_device_properties(device).total_memory
