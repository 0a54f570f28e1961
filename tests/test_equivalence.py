"""The tree and the engine must give what transformers gives for one row a turn."""

import functools
from types import SimpleNamespace

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from mage_core import Model, ModelOptions, Request, Response, Sampling, Turn
from mage_core.cohort import run_together
from mage_core.policy import packs, score, scoring
from mage_core.policy.attention import BlockTreeAttention, FlexTreeAttention
from mage_core.policy.cache import slot_bytes
from mage_core.policy.engine import LocalEngine
from mage_core.policy.tree import PrefixTree

SHARING = ["llama", "qwen3", "gpt2", "mistral", "granite"]
ROW_BY_ROW = ["gemma2", "lfm2"]
tokens = st.lists(st.integers(3, 5), min_size=1, max_size=9).map(tuple)


@st.composite
def turns(draw):
    """Three kinds of token make prefixes and whole turns repeat."""
    prompt, sampled = draw(tokens), draw(tokens)
    others = st.lists(st.integers(6, 9), max_size=3, unique=True)
    masks = tuple((*draw(others), token) for token in sampled) if draw(st.booleans()) else None
    return Turn(attempt=0, kind="play", response=Response("", prompt, sampled, (), masks))


@st.composite
def requests(draw):
    choices = st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=5).map(tuple)
    return Request(
        prompt=draw(st.sampled_from(["", "c" * 200])) + draw(st.text("ab", min_size=1, max_size=9)),
        seed=draw(st.integers(0, 3)),
        tag=draw(st.sampled_from([None, "action"])),
        choices=draw(st.none() | choices),
        sampling=Sampling(0.8),
        max_response_tokens=draw(st.integers(1, 5)),
    )


@pytest.fixture(scope="module", params=SHARING + ROW_BY_ROW)
def pair(request, make_model, device):
    folder = make_model(request.param)
    policy = Model(ModelOptions(str(folder), device, "fp32")).policy
    assert policy.shares_prefixes == (request.param in SHARING)
    native = transformers.AutoModelForCausalLM.from_pretrained(folder).to(device)
    return SimpleNamespace(policy=policy, native=native)


def as_a_row(model, response, temperature):
    """[unforced tokens, 2]: log-probabilities and entropies, by the model's own forward pass."""
    row = torch.tensor([response.prompt_ids + response.response_ids], device=model.device)
    logits = model(row).logits[0, len(response.prompt_ids) - 1 :] / temperature
    found = []
    for place in response.unforced:
        allowed = list(response.masks[place] if response.masks else range(logits.shape[1]))
        logprobs = logits[place, allowed].log_softmax(0)
        chosen = logprobs[allowed.index(response.response_ids[place])]
        found.append(torch.stack([chosen, -(logprobs.exp() * logprobs).sum()]))
    return torch.stack(found)


def gradient(model, scores):
    weights = torch.linspace(-1, 2, scores.numel(), device=scores.device).view_as(scores)
    parts = torch.autograd.grad(
        (scores * weights).sum(), [w for w in model.parameters() if w.requires_grad]
    )
    return torch.cat([part.flatten() for part in parts])


@given(st.lists(turns(), min_size=1, max_size=8), st.integers(0, 60), st.booleans())
def test_a_tree_gives_the_scores_and_gradients_of_rows(pair, batch, budget, recompute):
    packed = list(packs(batch, budget * pair.policy.shares_prefixes))
    ordered = [turn for pack in packed for turn in pack.turns]
    assert len(ordered) == sum(bool(turn.response.unforced) for turn in batch)
    if ordered:
        tree = torch.cat([torch.stack(score(pair.policy, p, 0.7, recompute), 1) for p in packed])
        rows = torch.cat([as_a_row(pair.native, turn.response, 0.7) for turn in ordered])
        torch.testing.assert_close(tree, rows, atol=1e-4, rtol=0)
        found, expected = gradient(pair.policy.model, tree), gradient(pair.native, rows)
        assert (found - expected).norm() <= 1e-4 * expected.norm()


def test_the_output_head_gives_the_same_in_chunks(tiny_model, monkeypatch):
    policy = Model(ModelOptions(str(tiny_model), precision="fp32")).policy
    responses = [Response("", (3, 4), (5, n, 7)) for n in range(5, 12)]
    (pack,) = packs([Turn(attempt=0, kind="play", response=r) for r in responses], 100)
    whole = torch.stack(score(policy, pack, 1.0))
    monkeypatch.setattr(scoring, "LOGITS_AT_ONCE", 300)
    chunked = torch.stack(score(policy, pack, 1.0))
    torch.testing.assert_close(chunked, whole)
    torch.testing.assert_close(gradient(policy.model, chunked), gradient(policy.model, whole))


@given(st.lists(requests(), min_size=1, max_size=6), st.sampled_from([250, 600, 5000]))
def test_the_engine_gives_the_logprobs_of_the_trainer_and_of_rows(pair, asked, slots):
    policy = pair.policy
    engine = LocalEngine(policy, slots * slot_bytes(policy.model.config, policy.dtype) / 2**30, 4)
    # The second round meets a warm cache, which the smaller sizes force to evict.
    for batch in (asked[::2], asked):
        for response in run_together([functools.partial(engine.generate, r) for r in batch]):
            for pack in packs([Turn(attempt=0, kind="play", response=response)], 0):
                sampled = policy.tensor([response.logprobs[n] for n in response.unforced])
                with torch.no_grad():
                    trainer = score(policy, pack, 0.8).logprobs
                    row = as_a_row(pair.native, response, 0.8)[:, 0]
                torch.testing.assert_close(sampled, trainer, atol=1e-4, rtol=0)
                torch.testing.assert_close(sampled, row, atol=1e-4, rtol=0)


@given(st.lists(tokens, min_size=1, max_size=10))
def test_a_tree_has_one_node_for_each_distinct_prefix(sequences):
    tree = PrefixTree.of(sequences)
    assert len(tree.tokens) == len({s[: n + 1] for s in sequences for n in range(len(s))})
    for sequence, path in zip(sequences, tree.paths, strict=True):
        assert tuple(tree.tokens[path]) == sequence
        assert [j for j in range(path[-1] + 1) if path[-1] < tree.ends[j]] == list(path)


def test_an_attempt_longer_than_the_budget_is_computed_once():
    responses = [Response("", tuple(range(100 * n)), (0,)) for n in range(1, 9)]
    packed = packs([Turn(attempt=0, kind="play", response=r) for r in responses], 150)
    assert [len(pack.tree.tokens) for pack in packed] == [800]


@pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
@pytest.mark.parametrize("window", [None, 100])
def test_the_gpu_attention_lists_the_right_blocks_and_agrees_with_sdpa(window):
    tree = PrefixTree.of([(1,) * 300 + (n,) * (70 * n) for n in range(2, 6)] + [(9,) * 40])
    flex = FlexTreeAttention(tree, torch.device("cpu"), flex_attention)
    mask = flex.block_mask(window)
    expected = create_block_mask(mask.mask_mod, None, None, *mask.seq_lengths, device="cpu")
    assert (mask.to_dense() >= expected.to_dense()).all()
    if window is None:
        for name in ("kv_num_blocks", "kv_indices", "full_kv_num_blocks", "full_kv_indices"):
            assert torch.equal(getattr(mask, name), getattr(expected, name))
    q, k, v = (torch.randn(1, heads, len(tree.tokens), 8) for heads in (4, 2, 2))
    blocks = BlockTreeAttention(tree)(None, q, k, v, 0.3, window)
    torch.testing.assert_close(flex(None, q, k, v, 0.3, window), blocks)


def test_a_tree_of_many_blocks_gives_the_scores_and_gradients_of_rows(pair):
    prompts = [(3,) * 150 + (n,) * (25 * n) for n in range(4, 9)]
    batch = [Turn(attempt=0, kind="play", response=Response("", p, (5, 6))) for p in prompts]
    packed = packs(batch, 2000 * pair.policy.shares_prefixes)
    tree = torch.cat([torch.stack(score(pair.policy, pack, 1.0), 1) for pack in packed])
    rows = torch.cat([as_a_row(pair.native, turn.response, 1.0) for turn in batch])
    torch.testing.assert_close(tree, rows, atol=1e-4, rtol=0)
    found, expected = gradient(pair.policy.model, tree), gradient(pair.native, rows)
    assert (found - expected).norm() <= 1e-4 * expected.norm()


def sampled_pack(policy, slots=5000):
    engine = LocalEngine(policy, slots * slot_bytes(policy.model.config, policy.dtype) / 2**30, 4)
    asked = [Request(prompt="c" * 20 + "ab" * n, seed=n, max_response_tokens=12) for n in range(9)]
    responses = run_together([functools.partial(engine.generate, r) for r in asked])
    engine.release()
    (pack,) = packs([Turn(attempt=0, kind="play", response=r) for r in responses], 1000)
    return pack


@pytest.mark.parametrize("architecture", SHARING)
@pytest.mark.parametrize(
    ("frozen", "slots", "reused"), [(True, 5000, True), (True, 60, False), (False, 5000, False)]
)
def test_the_update_takes_the_frozen_layers_output_from_the_rollout_where_it_holds(
    make_model, architecture, frozen, slots, reused
):
    folder = make_model(architecture)
    options = ModelOptions(str(folder), "cpu", freeze_embeddings=frozen, train_layers=1)
    policy, fresh = Model(options).policy, Model(options).policy
    pack, calls = sampled_pack(policy, slots), []
    policy.layers[0].mlp.register_forward_hook(lambda *_: calls.append(1))
    found, expected = (torch.stack(score(each, pack, 1.0, True)) for each in (policy, fresh))
    assert bool(calls) != reused
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    found, expected = gradient(policy.model, found), gradient(fresh.model, expected)
    assert (found - expected).norm() <= 1e-4 * expected.norm()


@pytest.mark.parametrize("published", [torch.bfloat16, torch.float32])
def test_16_bit_copies_of_frozen_weights_change_no_logprob(tiny_model, published):
    options = ModelOptions(str(tiny_model), "cpu", freeze_embeddings=True, train_layers=1)
    policy = Model(options).policy
    native = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    for weight in (*policy.model.parameters(), *native.parameters()):
        weight.data = weight.data.to(published).float()
    for turn in sampled_pack(policy).turns:
        row = as_a_row(native, turn.response, 1.0)[:, 0]
        torch.testing.assert_close(policy.tensor(turn.response.logprobs), row, atol=2e-5, rtol=0)


@pytest.mark.parametrize("slots", [150, 5000])
def test_guessed_tokens_save_passes_and_change_no_answer(tiny_model, monkeypatch, slots):
    policy = Model(ModelOptions(str(tiny_model), "cpu")).policy
    # So narrow a choice makes a random model repeat itself.
    narrow = {"tag": "action", "sampling": Sampling(0.1, top_k=2), "max_response_tokens": 60}
    asked = [Request(prompt="ab" * (3 + n % 3), seed=n % 5, **narrow) for n in range(8)]
    size = slots * slot_bytes(policy.model.config, policy.dtype) / 2**30

    def answered(up_to):
        monkeypatch.setattr("mage_core.policy.engine.GUESSING_UP_TO", up_to)
        engine, passes = LocalEngine(policy, size, 8), []
        engine._policy.layers[0].register_forward_hook(lambda *_: passes.append(1))
        return run_together([functools.partial(engine.generate, r) for r in asked]), len(passes)

    (guessed, fewer), (plain, passes) = answered(16), answered(0)
    assert fewer < passes
    for found, expected in zip(guessed, plain, strict=True):
        assert found.response_ids == expected.response_ids
        assert found.logprobs == pytest.approx(expected.logprobs, abs=1e-3)
