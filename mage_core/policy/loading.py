"""Loads a policy, and finds out whether a prefix tree can serve it exactly."""

from pathlib import Path
from typing import Any

import attrs
import torch
import transformers

from mage_core.errors import UserError
from mage_core.logs import log
from mage_core.model import ModelOptions
from mage_core.policy.attention import tree_attention
from mage_core.policy.codec import Codec
from mage_core.policy.policy import ATTENTION, Policy
from mage_core.policy.tree import PrefixTree


def load_policy(options: ModelOptions) -> Policy:
    cuda = options.device != "cpu" and torch.cuda.is_available()
    if options.device == "cuda" and not cuda:
        raise UserError("model.device is cuda, but torch finds no GPU")
    model, tokenizer = _pretrained(options.path)
    codec = Codec(tokenizer, model, options.thinking)
    policy = Policy(model.eval(), codec, torch.float32)
    _choose_attention(policy)
    _freeze(policy, options)
    model.to("cuda" if cuda else "cpu")
    bf16 = options.precision == "bf16" or (options.precision == "auto" and cuda)
    return attrs.evolve(policy, dtype=torch.bfloat16) if bf16 else policy


def _pretrained(path: str) -> tuple[Any, Any]:
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            path, dtype=torch.float32, trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except Exception as error:  # The hub, safetensors and tokenizers each raise their own kinds.
        cause = str(error).strip().split("\n")[0]
        if not Path(path).is_dir():
            cause = f"it is no folder, and the Hugging Face hub did not provide it ({cause})"
        raise UserError(f"model.path: can't load {path}: {cause}") from error
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise UserError(f"model.path: {path} has no tokenizer")
    return model, tokenizer


@torch.no_grad()
def _choose_attention(policy: Policy) -> None:
    """Switches to our attention if that gives the model's own logits on a small tree."""
    model, config = policy.model, policy.model.config
    tree = PrefixTree.of([(1, 2, 3, 4), (1, 2, 5, 6)])
    row = policy.tensor([1, 2, 5, 6])
    expected = model(input_ids=row[None], use_cache=False).logits[0]

    def agrees(hidden: torch.Tensor) -> bool:
        return bool((policy.logits(hidden) - expected).abs().max() <= 1e-4 * expected.abs().max())

    # Chunks, soft caps and sinks may matter only on longer inputs than the probe.
    kinds = set(getattr(config, "layer_types", None) or ())
    plain = kinds <= {"full_attention", "sliding_attention"}
    plain &= not getattr(config, "attn_logit_softcapping", None)
    if plain and model.is_backend_compatible():
        native = config._attn_implementation
        model.set_attn_implementation(ATTENTION)
        attend = tree_attention(tree, policy.device)
        hidden = policy.hidden(tree.tokens, tree.depths, attend)
        if agrees(hidden[tree.paths[1]]):
            return
        model.set_attn_implementation(native)
    if not agrees(policy.hidden(row)):
        raise UserError(f"model.path: the output head of {config.model_type} is not supported")
    log.warning(f"{config.model_type} models can't share prefixes, so this run will be slow")


def _freeze(policy: Policy, options: ModelOptions) -> None:
    frozen = policy.layers[: -options.train_layers] if options.train_layers else []
    if options.freeze_embeddings:
        frozen += [m for m in policy.model.modules() if isinstance(m, torch.nn.Embedding)]
        frozen.append(policy.model.get_output_embeddings())
    for module in frozen:
        module.requires_grad_(False)
