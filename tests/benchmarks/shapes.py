"""Qwen3-4B's shape with random weights, and synthetic turns shaped like four workloads."""

import random

import transformers

from mage_core import MetaEpisode, Response, Turn

QWEN3_4B = {
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151936,
    "max_position_embeddings": 40960,
    "tie_word_embeddings": True,
}
# Tokens of the rules, of a task, of each observation and of each response; turns of an attempt.
WORKLOADS = {
    "short answers": (400, 100, 40, 30, 7),
    "like ALFWorld": (300, 250, 60, 120, 7),
    "like WebShop": (300, 100, 300, 100, 5),
    "long thinking": (300, 100, 60, 1200, 3),
}


def config(**changes):
    return transformers.AutoConfig.for_model("qwen3", **QWEN3_4B | changes)


def episodes(workload, members=8, attempts=3, shrink=1, vocabulary=100_000):
    """One group. Its members see the same first observation, and then each goes its own way."""
    *sizes, turns = WORKLOADS[workload]
    rules, task, seen, written = (max(1, size // shrink) for size in sizes)
    rng = random.Random(0)

    def tokens(count):
        return tuple(rng.choices(range(1, vocabulary), k=count))

    start, first, group = tokens(rules + task), tokens(seen), []
    for _ in range(members):
        memory, played = (), []
        for attempt in range(attempts):
            prompt = start + memory + first
            for _ in range(turns):
                response = Response("", prompt, tokens(written), (-12.0,) * written)
                advantage = rng.gauss(0, 1)
                played.append(
                    Turn(attempt=attempt, kind="play", advantage=advantage, response=response)
                )
                prompt += tokens(seen)
            memory += tokens(seen)
        group.append(MetaEpisode(group="0", opponent=None, turns=tuple(played)))
    return group
