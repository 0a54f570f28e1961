"""Times the update, decoding and compiling at Qwen3-4B's shape, and measures the peaks of memory.

python tests/benchmarks/gpu.py [--small]

`--small` shrinks everything, so that the script itself can be tried on a CPU.
"""

import functools
import gc
import os
import random
import sys
import tempfile

import peers
import shapes
import torch
import transformers
from peers import clock

from mage_core import Lesson, Model, ModelOptions, Request
from mage_core.cohort import run_together
from mage_core.model import Lora
from mage_core.policy.tiny import tiny_tokenizer
from mage_core.rollout.engines import Local
from mage_plugin_grpo import Grpo

SMALL = "--small" in sys.argv
SHRINK, REQUESTS, LENGTH = (40, 4, 20) if SMALL else (1, 128, 1100)
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 300}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def peak():
    gc.collect()
    if DEVICE == "cpu":
        return "no GPU"
    most = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return f"{most / 2**30:.1f} GiB"


def group(workload):
    return shapes.episodes(workload, shrink=SHRINK, vocabulary=300 if SMALL else 100_000)


def update(learner, workload):
    lesson, started = Lesson(group(workload), 1, 1, 1.0, True, random.Random(0)), clock()
    tokens = learner.update(lesson)["tokens_computed"]
    return tokens, clock() - started


def updates(folder):
    learner = Grpo(learning_rate=1e-6, max_logprob_gap=99).start(Model(ModelOptions(folder)).policy)
    first, second = (update(learner, "short answers")[1] for _ in range(2))
    print(f"compiling before the first step: {first - second:.0f} s (target 60)")
    graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    seconds = {}
    for workload in shapes.WORKLOADS:
        tokens, seconds[workload] = update(learner, workload)
        rate = tokens / seconds[workload]
        print(f"{workload}: {tokens:,} tree tokens, {rate:,.0f} a second (target 14,000), {peak()}")
    later = torch._dynamo.utils.counters["stats"]["unique_graphs"] - graphs
    print(f"graphs compiled after the first step: {later} (target 0)")
    return seconds


def as_rows(folder, ours):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(
        DEVICE
    )
    for workload, seconds in ours.items():
        responses = [[turn.response for turn in episode.turns] for episode in group(workload)]
        theirs = peers.rows_update(model, responses)
        print(f"{workload}: as rows {theirs:.1f} s, {theirs / seconds:.1f}x ours (target 2x)")


def decode(engine, lengths):
    """Each meta-episode takes its turns one after another. The prompts share nothing."""

    async def episode(number, limits):
        text = "".join(random.Random(number).choices("abcdefgh", k=LENGTH))
        ask = functools.partial(Request, prompt=text, seed=number, tag="action")
        return [await engine.generate(ask(max_response_tokens=limit)) for limit in limits]

    started = clock()
    played = run_together([functools.partial(episode, *each) for each in enumerate(lengths)])
    engine.release()
    return played, clock() - started


def decoding(folder):
    model = Model(ModelOptions(folder), training=False)
    engine, rng = Local().start(model), random.Random(0)
    short, long = (decode(engine, [[n]] * REQUESTS)[1] for n in (1, 33))
    print(f"decoding: {1000 * (long - short) / 32:.0f} ms a token (target 25), {peak()}")
    uneven = [[1 + int(rng.expovariate(SHRINK / 60)) for _ in range(3)] for _ in range(REQUESTS)]
    played, ours = decode(engine, uneven)
    plain = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=model.policy.dtype)
    theirs = peers.lock_step_rollout(plain.to(DEVICE), played)
    print(f"a rollout of uneven lengths: {ours:.1f} s, {theirs / ours:.1f}x `generate` (target 2x)")


def peaks(folder):
    for name, lora, limit in (("LoRA", Lora(), 24), ("full", None, 80)):
        peak()
        if DEVICE == "cuda":
            total = torch.cuda.get_device_properties(0).total_memory
            torch.cuda.set_per_process_memory_fraction(min(1.0, (limit - 1) * 2**30 / total))
        model = Model(ModelOptions(folder, lora=lora))
        learner = Grpo(kl=0.1, max_logprob_gap=99).start(model.policy)
        decode(Local(cache_gb=6).start(model), [[8]] * REQUESTS)
        update(learner, "long thinking")
        print(f"{name}, with a rollout and KL: {peak()} (target {limit})")
        del model, learner


def main():
    if DEVICE == "cpu" and not SMALL:
        print("the GPU's rows: skipped, because torch finds no GPU")
        return
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/cold"
        with torch.device(DEVICE):
            model = transformers.AutoModelForCausalLM.from_config(
                shapes.config(**SIZES if SMALL else {})
            )
        model.to(torch.bfloat16).save_pretrained(folder)
        tiny_tokenizer().save_pretrained(folder)
        del model
        ours = updates(folder)
        for part in (functools.partial(as_rows, ours=ours), decoding, peaks):
            peak()
            part(folder)


if __name__ == "__main__":
    main()
