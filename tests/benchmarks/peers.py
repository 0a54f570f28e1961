"""What others would compute for a step's turns: TRL's GRPOTrainer, and the authors' layout.

Both are given the turns ready made, so neither pays for environments or prompts. Rows are sorted by
length, so that a micro-batch has hardly any padding, and no activation is recomputed on a CPU.
"""

import itertools
import os
import tempfile
import time
from collections import defaultdict

import torch
import transformers

transformers.logging.disable_progress_bar()

ROW_TOKENS = {"cpu": 1024, "cuda": 16384}


def clock():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def load(config):
    """With the same weights frozen as the config's."""
    model = transformers.AutoModelForCausalLM.from_pretrained(
        config.model.path, dtype=torch.float32
    )
    frozen = (
        [*model.model.layers[: -config.model.train_layers]] if config.model.train_layers else []
    )
    if config.model.freeze_embeddings:
        frozen += [model.get_input_embeddings(), model.get_output_embeddings()]
    for module in frozen:
        module.requires_grad_(False)
    return model.eval()


def padded(rows, device):
    width = max(map(len, rows))
    tokens = torch.tensor([[0] * (width - len(row)) + list(row) for row in rows], device=device)
    mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows], device=device)
    return {"input_ids": tokens, "attention_mask": mask}


def lock_step_rollout(model, episodes):
    """Seconds to generate each meta-episode's first turn together, then each one's second."""
    waves = defaultdict(list)
    for episode in episodes:
        for number, response in enumerate(episode):
            waves[number].append(response)
    started = clock()
    for wave in waves.values():
        longest = max(len(response.response_ids) for response in wave)
        batch = padded([response.prompt_ids for response in wave], model.device)
        lengths = {"max_new_tokens": longest, "min_new_tokens": longest}
        model.generate(**batch, **lengths, do_sample=True, top_k=0, top_p=1.0, pad_token_id=0)
    return clock() - started


def by_length(episodes):
    return sorted(
        itertools.chain(*episodes), key=lambda r: (len(r.prompt_ids), len(r.response_ids))
    )


def rows_at_once(responses, device):
    """An even number, since TRL takes rows in groups."""
    mean = sum(sum(response.lengths) for response in responses) / len(responses)
    return max(2, 2 * round(ROW_TOKENS[device.type] / mean / 2))


def trl_update(model, config, episodes):
    """Seconds for one step of GRPOTrainer, which needs no pass for old log-probabilities."""
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    import datasets
    import trl

    responses, cuda = by_length(episodes), model.device.type == "cuda"
    size = rows_at_once(responses, model.device)
    # It takes only whole micro-batches, so the shortest few turns are spared it.
    responses = responses[len(responses) % size :]
    waiting, times = iter(responses), []

    def rollout(prompts, trainer):
        taken = list(itertools.islice(waiting, len(prompts)))
        return {
            "prompt_ids": [list(response.prompt_ids) for response in taken],
            "completion_ids": [list(response.response_ids) for response in taken],
            "logprobs": None,
        }

    def reward(completions, **_):
        return [float(n % 2) for n in range(len(completions))]

    class Stopwatch(transformers.TrainerCallback):
        def on_train_begin(self, *_, optimizer, **__):
            """Makes Adam's moments, which every step but the first has beside its activations."""
            for weight in (weight for weight in model.parameters() if weight.requires_grad):
                weight.grad = torch.zeros_like(weight)
            optimizer.step()
            model.zero_grad()

        def on_step_begin(self, *_, **__):
            times.append(clock())

        on_step_end = on_step_begin

    with tempfile.TemporaryDirectory() as folder:
        arguments = trl.GRPOConfig(
            output_dir=folder,
            max_steps=1,
            num_generations=2,
            per_device_train_batch_size=size,
            gradient_accumulation_steps=len(responses) // size,
            steps_per_generation=1,
            max_completion_length=max(len(response.response_ids) for response in responses),
            beta=0.0,
            bf16=cuda,
            use_cpu=not cuda,
            activation_checkpointing=cuda,
            optim="adamw_torch_fused",
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = trl.GRPOTrainer(
            model=model,
            processing_class=transformers.AutoTokenizer.from_pretrained(config.model.path),
            args=arguments,
            train_dataset=datasets.Dataset.from_dict({"prompt": ["?"] * len(responses)}),
            reward_funcs=reward,
            rollout_func=rollout,
            callbacks=[Stopwatch()],
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    assert next(waiting, None) is None
    return times[1] - times[0]


def rows_update(model, episodes):
    """Seconds for the authors' update: one row a turn, after a pass for old log-probabilities."""
    responses, cuda = by_length(episodes), model.device.type == "cuda"
    size = rows_at_once(responses, model.device)
    batches = [responses[n : n + size] for n in range(0, len(responses), size)]
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    adam = torch.optim.AdamW(weights, lr=1e-6, fused=True)
    if cuda:
        model.gradient_checkpointing_enable({"use_reentrant": False})
        model.train()

    def logprobs(batch):
        rows = padded([r.prompt_ids + r.response_ids for r in batch], model.device)
        own = padded([response.response_ids for response in batch], model.device)
        longest = own["input_ids"].shape[1]
        with torch.autocast("cuda", torch.bfloat16, enabled=cuda):
            logits = model(**rows, logits_to_keep=longest + 1, use_cache=False).logits[:, :-1]
        chosen = logits.float().log_softmax(-1).gather(2, own["input_ids"][..., None])[..., 0]
        return chosen[own["attention_mask"].bool()]

    started = clock()
    with torch.no_grad():
        old = [logprobs(batch) for batch in batches]
    for batch, before in zip(batches, old, strict=True):
        (logprobs(batch) - before).exp().clamp(max=1.2).sum().backward()
    torch.nn.utils.clip_grad_norm_(weights, 1.0)
    adam.step()
    adam.zero_grad()
    return clock() - started
