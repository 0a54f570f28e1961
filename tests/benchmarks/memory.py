"""Computes the peaks of GPU memory at Qwen3-4B's shape, by running the update on fake tensors.

python tests/benchmarks/memory.py

It counts live tensors. A GPU's context, its kernels' scratch space and fragments come on top.
"""

import weakref
from copy import deepcopy

import shapes
import torch
import transformers
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mage_core import Team
from mage_core.model import Lora
from mage_core.policy import Policy, loading, packs, scores_from, softmax, weights
from mage_core.policy.cache import slot_bytes
from mage_core.policy.policy import ATTENTION
from mage_plugin_grpo.learner import PACK_TOKENS

GIB = 2**30
FAKE = FakeTensorMode(allow_non_fake_inputs=True)


class Peak(TorchDispatchMode):
    """Of the tensors that are made while it is entered."""

    def __init__(self, existing):
        super().__init__()
        self.known = {weight.untyped_storage()._cdata for weight in existing}
        self.live = self.most = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        for storage in (x.untyped_storage() for x in tree_leaves(result) if torch.is_tensor(x)):
            if storage._cdata not in self.known:
                self.known.add(storage._cdata)
                self.live += storage.nbytes()
                weakref.finalize(storage, self.free, storage._cdata, storage.nbytes())
        self.most = max(self.most, self.live)
        return result

    def free(self, key, size):
        self.known.discard(key)
        self.live -= size


def attend(layer, q, k, v, scale, window):
    """Like FlexAttention, it keeps no matrix of scores."""
    mixed = torch.nn.functional.scaled_dot_product_attention(
        q, k, v, is_causal=True, enable_gqa=True
    )
    return mixed.transpose(1, 2)


def size(tensors):
    return sum(tensor.nbytes for tensor in tensors)


def faked(model):
    """Autocast knows no meta device, so each tensor becomes a fake one on the CPU."""
    with FAKE:
        fakes = {id(b): torch.empty(b.shape) for b in model.buffers()} | {
            id(w): torch.nn.Parameter(torch.empty(w.shape, dtype=w.dtype), w.requires_grad)
            for w in model.parameters()
        }
    return deepcopy(model, fakes)


def row(name, lora, limit):
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(
            shapes.config(), attn_implementation=ATTENTION
        )
    policy = Policy(model.eval(), None, torch.bfloat16, Team())
    # The reference, and the engine's copy, have their linear layers in bf16.
    linear = [
        m.weight
        for layer in policy.layers
        for m in layer.modules()
        if isinstance(m, weights.LINEAR)
    ]
    copy = 0 if lora else size(linear) // 2
    reference = 0 if lora else size(model.parameters()) - copy
    if lora:
        loading._adapt(policy, lora, 0)
    model = faked(model)
    policy = Policy(model, None, torch.bfloat16, Team())
    held, moments = size(model.parameters()) + reference, 2 * size(policy.trainable())
    turns = [turn for episode in shapes.episodes("long thinking") for turn in episode.turns]
    pack = next(packs(turns, PACK_TOKENS["cuda"]))
    softmax.BLOCK["cpu"] = softmax.BLOCK["cuda"]
    with FAKE, Peak(model.parameters()) as peak:
        # From the second pack on, the gradients are there from the start.
        for weight in policy.trainable():
            weight.grad = torch.zeros_like(weight)
        hidden = policy.hidden(pack.tree.tokens, pack.tree.depths, attend, recompute=True)
        sum(scores_from(policy, pack, hidden, 1.0)).sum().backward()
    offloaded = held + moments + size(policy.trainable()) > 0.8 * limit * GIB
    held += 0 if offloaded else moments
    cache = (limit * GIB - held - copy) / 2
    print(
        f"{name} on {limit} GiB: {held / GIB:.1f} held{', moments offloaded' * offloaded}; "
        f"update {(held + peak.most) / GIB:.1f}; rollout {(held + copy + cache) / GIB:.1f}, with "
        f"keys and values for {cache / slot_bytes(model.config, torch.bfloat16):,.0f} tokens"
    )


if __name__ == "__main__":
    row("LoRA of rank 16", Lora(), 24)
    row("full", None, 80)
