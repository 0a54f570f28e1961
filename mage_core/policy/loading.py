"""Loads a policy, and finds out whether a prefix tree can serve it exactly."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import torch
import transformers
from transformers.pytorch_utils import Conv1D

from mage_core.errors import UserError, out_of_memory
from mage_core.logs import log
from mage_core.model import TINY, Lora, Model, ModelOptions
from mage_core.policy import tiny, weights
from mage_core.policy.attention import tree_attention
from mage_core.policy.codec import Codec
from mage_core.policy.floor import recorded
from mage_core.policy.policy import ATTENTION, Policy
from mage_core.policy.tree import PrefixTree

PROBE = PrefixTree.of([(1, 2, 3, 4), (1, 2, 5, 6)])


def load_policy(wanted: Model) -> Policy:
    options = wanted.options
    cuda = options.device != "cpu" and torch.cuda.is_available()
    if options.device == "cuda" and not cuda:
        raise UserError("model.device is cuda, but torch finds no GPU")
    device = torch.device("cuda", torch.cuda.current_device()) if cuda else torch.device("cpu")
    with _blaming(options.path):
        model = tiny.tiny_model(wanted.seed) if options.path == TINY else _pretrained(options)
    policy = Policy(model.eval(), wanted.codec, torch.float32, wanted.team)
    _choose_attention(policy)
    bf16 = options.precision == "bf16" or (options.precision == "auto" and cuda)
    dtype = torch.bfloat16 if bf16 else torch.float32
    policy = attrs.evolve(policy, dtype=dtype, skeleton=weights.skeleton_of(model))
    with out_of_memory("in loading the model. Use a smaller one, model.lora, or FSDP."):
        if not wanted.training:
            return policy.snapshot(device, copy=False)
        if options.lora:
            _adapt(policy, options.lora, wanted.seed)
        _freeze(policy, options)
        if wanted.team.sharded:
            weights.shard(policy, device)
        model.to(device)
    if not cuda and not wanted.team.sharded and policy.shares_prefixes:
        _find_floor(policy)
    return policy


def _pretrained(options: ModelOptions) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(
        options.path, dtype=torch.float32, trust_remote_code=options.trust_remote_code
    )


def load_codec(options: ModelOptions) -> Codec:
    path, trust = options.path, options.trust_remote_code
    if path == TINY:
        return Codec(tiny.tiny_tokenizer(), tiny.tiny_config(), None, options.thinking)
    with _blaming(path):
        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=trust)
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=trust)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise UserError(f"model.path: {path} has no tokenizer")
    try:
        generation = transformers.GenerationConfig.from_pretrained(path)
    except OSError:  # The file is optional.
        generation = transformers.GenerationConfig.from_model_config(config)
    return Codec(tokenizer, config, generation.eos_token_id, options.thinking)


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # The hub, safetensors and tokenizers each raise their own kinds.
        cause = str(error).strip().split("\n")[0]
        if "custom code" in cause:
            cause = "it brings code of its own. If you trust that, set model.trust_remote_code=true"
        elif not Path(path).is_dir():
            cause = f"it is no folder, and the Hugging Face hub did not provide it ({cause})"
        raise UserError(f"model.path: can't load {path}: {cause}") from error


def _adapt(policy: Policy, lora: Lora, seed: int) -> None:
    import peft

    config = peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha or 2 * lora.rank,
        target_modules=list(lora.targets) or "all-linear",
        fan_in_fan_out=any(isinstance(m, Conv1D) for m in policy.model.modules()),
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        try:
            peft.inject_adapter_in_model(config, policy.model)
        except ValueError as error:
            raise UserError(f"model.lora.targets: {error}") from error
    policy.model.eval()
    bases = [module.base_layer for module in weights.adapters(policy.model).values()]
    inner = {module for layer in policy.layers for module in layer.modules()}
    if not all(isinstance(base, weights.LINEAR) and base in inner for base in bases):
        raise UserError("model.lora.targets: only the layers' linear modules can be adapted")
    for base in bases if not policy.team.sharded else ():
        base.to(policy.dtype)


@torch.no_grad()
def _choose_attention(policy: Policy) -> None:
    """Switches to our attention if that gives the model's own logits on a small tree."""
    model, config = policy.model, policy.model.config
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
        attend = tree_attention(PROBE, policy.device)
        hidden = policy.hidden(PROBE.tokens, PROBE.depths, attend)
        if agrees(hidden[PROBE.paths[1]]):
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


def _find_floor(policy: Policy) -> None:
    """Counts the layers that no trained weight affects, if the rest need only their output."""
    # Layers that lend their keys to later ones pass on more than their output.
    if getattr(policy.model.config, "num_kv_shared_layers", 0):
        return
    frozen = [*itertools.takewhile(_is_frozen, policy.layers)]
    if not frozen:
        return
    given = PROBE.tokens, PROBE.depths, tree_attention(PROBE, policy.device)
    with recorded(frozen) as outputs:
        hidden = policy.hidden(*given)
    (output,) = outputs
    if torch.is_tensor(output) and output.shape[1:] == hidden.shape and not output.requires_grad:
        policy.floor.height = len(frozen)


def _is_frozen(module: torch.nn.Module) -> bool:
    return not any(weight.requires_grad for weight in module.parameters())
