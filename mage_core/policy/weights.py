"""A model's weights as whole, plain tensors, however they are sharded or adapted."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

if TYPE_CHECKING:
    from mage_core.policy.policy import Policy

LINEAR = (nn.Linear, Conv1D)
ADAPTER_FILE = "adapter_model.safetensors"


def is_sharded(tensor: Tensor) -> bool:
    return hasattr(tensor, "placements")


def local(tensor: Any) -> Tensor:
    """This rank's part, which may be written to."""
    part: Tensor = tensor.detach().to_local() if is_sharded(tensor) else tensor.detach()
    return part


def whole(weight: Any, part: Tensor | None = None) -> Tensor:
    """All of a weight, or of a tensor that is cut like it. All ranks must call it."""
    part = local(weight) if part is None else part
    if not is_sharded(weight):
        return part
    layout = {"shape": weight.shape, "stride": weight.stride()}
    spread = type(weight.detach()).from_local(part, weight.device_mesh, weight.placements, **layout)
    gathered: Tensor = spread.full_tensor()
    return gathered


def assign(weight: Any, value: Tensor, part: Tensor | None = None) -> None:
    """The reverse of `whole`: copies in this rank's part of the value."""
    part = local(weight) if part is None else part
    if is_sharded(weight):
        mesh = weight.device_mesh
        value = value[-(-len(value) // mesh.size()) * mesh.get_local_rank() :][: len(part)]
    part.copy_(value.view_as(part))


def shard(policy: Policy, device: torch.device) -> None:
    """Spreads the layers over the ranks. The head stays whole, since it is read by rows."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    mesh = init_device_mesh(device.type, (policy.team.size,))
    precision = MixedPrecisionPolicy(policy.dtype, torch.float32, cast_forward_inputs=False)
    inner = {weight for layer in policy.layers for weight in layer.parameters()}
    outer = set(policy.model.parameters()) - inner
    for layer in policy.layers:
        fully_shard(layer, mesh=mesh, mp_policy=precision)
    fully_shard(policy.model.base_model, mesh=mesh, ignored_params=outer)


def adapters(model: nn.Module) -> dict[str, Any]:
    return {name: module for name, module in model.named_modules() if hasattr(module, "lora_A")}


def whole_weights(model: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Under their plain names, with adapters merged in. All ranks must go through all of them."""
    adapted = {f"{name}.base_layer.weight": module for name, module in adapters(model).items()}
    for name, weight in model.named_parameters():
        if ".lora_" in name:
            continue
        value = whole(weight)
        if module := adapted.get(name):
            up, down = (whole(half["default"].weight) for half in (module.lora_B, module.lora_A))
            change = up @ down * module.scaling["default"]
            value = value + (change.T if module.fan_in_fan_out else change)
        yield name.replace(".base_layer", ""), value


def skeleton_of(model: nn.Module) -> nn.Module:
    return _with_weights(model, {name: w.to("meta") for name, w in model.named_parameters()})


def assembled(policy: Policy, device: torch.device, dtype: torch.dtype, copy: bool) -> Any:
    """A frozen, plain model. Only linear layers take `dtype`, just as under autocast."""
    skeleton = policy.skeleton
    head = skeleton.get_output_embeddings()
    linear = {n for n, m in skeleton.named_modules() if isinstance(m, LINEAR) and m is not head}
    values = {
        name: value.to(device, dtype if name.rpartition(".")[0] in linear else None, copy=copy)
        for name, value in whole_weights(policy.model)
    }
    return _with_weights(skeleton, values).to(device)


def _with_weights(model: nn.Module, values: dict[str, Tensor]) -> nn.Module:
    given = {
        id(weight): nn.Parameter(values[name].detach(), requires_grad=False)
        for name, weight in model.named_parameters()
    }
    return copy.deepcopy(model, given)


def save_adapters(model: Any, folder: Path | None) -> None:
    """In peft's own format. Ranks that give None only lend their shards."""
    values = {name: whole(weight).cpu() for name, weight in _adapter_weights(model)}
    if folder:
        config = copy.copy(model.peft_config["default"])
        config.target_modules = sorted(config.target_modules)
        config.save_pretrained(folder)
        save_file(values, folder / ADAPTER_FILE)


def load_adapters(model: nn.Module, folder: Path) -> None:
    saved = load_file(folder / ADAPTER_FILE)
    for name, weight in _adapter_weights(model):
        assign(weight, saved[name])


def load_weights(policy: Policy, folder: Path) -> None:
    kind: Any = type(policy.skeleton)
    saved = kind.from_pretrained(folder, dtype=torch.float32, use_safetensors=True).state_dict()
    for name, weight in policy.model.named_parameters():
        assign(weight, saved[name])


def _adapter_weights(model: nn.Module) -> Iterator[tuple[str, Tensor]]:
    for name, weight in model.named_parameters():
        if ".lora_" in name:
            yield f"base_model.model.{name.replace('.default', '')}", weight
