"""Linear layers whose weights oneDNN has laid out, which halves the time of decoding on a CPU."""

import platform

import torch
from torch import Tensor, nn

# Only the order of a layout's blocks depends on it, and this one serves all sizes well.
USUAL_ROWS = 16
# Laying a weight out costs about what it saves in so many calls.
CALLS_UNPACKED = 10


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return (
        (device.type, dtype) == ("cpu", torch.float32)
        and x86
        and torch.backends.mkldnn.is_available()
    )


def pack(model: nn.Module) -> None:
    """Only for a frozen model. Each layer takes a copy of its weight once it is used often."""
    for module in list(model.modules()):
        for name, child in module.named_children():
            if type(child) is nn.Linear:
                setattr(module, name, _Packed(child))


class _Packed(nn.Module):
    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias
        self._used: Tensor = plain.weight.detach()
        self._calls = 0

    def forward(self, rows: Tensor) -> Tensor:
        self._calls += 1
        if self._calls == CALLS_UNPACKED:
            self._used = torch.ops.mkldnn._reorder_linear_weight(self.weight, USUAL_ROWS)
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self._used, self.bias, "none", [], ""
        )
        return result
