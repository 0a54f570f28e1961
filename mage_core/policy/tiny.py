"""The model `tiny`: random weights over bytes, which train from scratch in seconds."""

from typing import Any

import tokenizers
import torch
import transformers

END = "<|end|>"


def tiny_tokenizer() -> Any:
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    numbers = {token: number for number, token in enumerate([END, *alphabet])}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(numbers, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=END)


def tiny_config() -> Any:
    return transformers.AutoConfig.for_model(
        "llama",
        vocab_size=257,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=2,
        max_position_embeddings=16384,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=0,
    )


def tiny_model(seed: int) -> Any:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return transformers.AutoModelForCausalLM.from_config(tiny_config())
