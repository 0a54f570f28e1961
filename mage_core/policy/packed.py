"""Linear layers with their weights laid out for decoding on a CPU, which memory traffic bounds."""

import functools
import platform
from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor, nn

# Only the order of a layout's blocks depends on it, and this one serves all sizes well.
USUAL_ROWS = 16
# Laying a weight out costs about what it saves in so many calls.
CALLS_UNPACKED = 10
# Half of fp16's smallest number: all that a bf16 weight loses there, unless it overflows.
FP16_ROUNDING = 2**-25

Product: TypeAlias = Callable[[Tensor], Tensor]


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return (
        (device.type, dtype) == ("cpu", torch.float32)
        and x86
        and torch.backends.mkldnn.is_available()
    )


class Packer:
    """Packs a model's snapshots. What it makes of a frozen weight serves them all."""

    def __init__(self, source: nn.Module) -> None:
        self._halved = {
            name: functools.cache(functools.partial(_in_fp16, module))
            for name, module in source.named_modules()
            if type(module) is nn.Linear and not module.weight.requires_grad
        }

    def pack(self, snapshot: nn.Module) -> None:
        for name, module in list(snapshot.named_modules()):
            if type(module) is nn.Linear:
                snapshot.set_submodule(name, _Packed(module, self._halved.get(name, lambda: None)))


def _in_fp16(plain: nn.Linear) -> Product | None:
    """Most models are published in 16 bits, so half the bytes give the same product in fp32."""
    weight, kernels = plain.weight, torch.ops.quantized
    if type(weight) is not nn.Parameter or not weight.is_cpu:
        return None
    if "fbgemm" not in torch.backends.quantized.supported_engines:
        return None
    if not weight.half().float().sub_(weight).abs_().max() <= FP16_ROUNDING:
        return None
    packed = kernels.linear_prepack_fp16(weight, plain.bias)
    return lambda rows: kernels.linear_dynamic_fp16(rows, packed)


class _Packed(nn.Module):
    """Without a 16-bit copy, it has oneDNN lay its weight out once it is used often."""

    def __init__(self, plain: nn.Linear, halved: Callable[[], Product | None]) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias
        self._halved = halved
        self._used: Tensor = plain.weight.detach()
        self._calls = 0

    def forward(self, rows: Tensor) -> Tensor:
        if product := self._halved():
            return product(rows)
        self._calls += 1
        if self._calls == CALLS_UNPACKED:
            self._used = torch.ops.mkldnn._reorder_linear_weight(self.weight, USUAL_ROWS)
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self._used, self.bias, "none", [], ""
        )
        return result
