import asyncio
import functools
import random
from collections import Counter

import pytest
import torch

from mage_core import Model, ModelOptions, Request, Sampling, UserError
from mage_core.cohort import run_together
from mage_core.policy.draft import draw
from mage_core.policy.engine import LocalEngine


def load(folder, **options):
    return Model(ModelOptions(str(folder), "cpu", **options)).policy


@pytest.fixture
def policy(tiny_model):
    return load(tiny_model)


def generate(engine, count=1, **request):
    requests = [Request(**{"prompt": "Go: ", "seed": n} | request) for n in range(count)]
    return run_together([functools.partial(engine.generate, each) for each in requests])


def start(policy):
    return LocalEngine(policy, None, 256)


def test_a_choice_that_begins_another_can_be_sampled(policy):
    responses = generate(start(policy), 200, choices=("cabinet 1", "cabinet 10"))
    assert {response.text for response in responses} == {"cabinet 1", "cabinet 10"}
    for response in responses:
        assert policy.codec.tokenizer.decode(response.response_ids) == f" {response.text}\n"
        assert response.unforced == [len(" cabinet 1")]


def test_a_single_choice_needs_no_model(policy):
    engine = start(policy)
    assert generate(engine, choices=("wait",))[0].text == "wait"
    assert engine.tokens_computed == 0


def test_each_prefix_is_computed_once_until_the_weights_change(policy):
    engine = start(policy)
    (first, *_) = generate(engine, 50, prompt="a" * 100, choices=("x", "y"))
    generate(engine, 50, prompt="a" * 110, choices=("x", "y"))
    generate(engine, 50, prompt="a" * 100, choices=("x", "y"))
    assert engine.tokens_computed == 110
    with torch.no_grad():
        policy.model.model.layers[0].self_attn.v_proj.weight.mul_(-2)
    engine.sync()
    again = generate(engine, prompt="a" * 100, choices=("x", "y"))
    assert again == generate(start(policy), prompt="a" * 100, choices=("x", "y"))
    assert again[0].logprobs != first.logprobs


def test_every_seed_gives_its_own_answer_and_the_same_one_again(policy):
    first = generate(start(policy), 8, tag="action", max_response_tokens=8)
    assert len({response.response_ids for response in first}) == 8
    assert generate(start(policy), 8, tag="action", max_response_tokens=8) == first


def test_results_do_not_depend_on_how_long_environments_take(policy):
    def run(delays):
        engine = start(policy)

        async def job(n):
            responses = []
            for turn in range(3):
                await asyncio.sleep(delays.random() / 50)
                request = Request(prompt="ab" * (n + turn + 1), seed=n, max_response_tokens=n + 1)
                responses.append(await engine.generate(request))
            return responses

        return run_together([functools.partial(job, n) for n in range(8)])

    assert run(random.Random(0)) == run(random.Random(1))


def test_any_of_several_end_tokens_ends_an_answer(make_model):
    ends = list(range(20, 50))
    engine = start(load(make_model(eos_token_id=ends)))
    responses = generate(engine, 30, tag="action", max_response_tokens=4)
    assert {response.truncated for response in responses} == {True, False}
    for response in responses:
        assert not {0, *ends} & set(response.response_ids[:-1])
        assert response.truncated == (response.response_ids[-1] not in {0, *ends})


def test_a_long_prompt_overflows_and_is_never_cut(policy):
    engine = start(policy)
    assert not generate(engine, prompt="a" * 10, max_prompt_tokens=10)[0].overflow
    assert generate(engine, prompt="a" * 11, max_prompt_tokens=10)[0].overflow
    assert generate(engine, prompt="a" * policy.codec.context)[0].overflow


def test_a_cache_too_small_for_one_turn_names_its_setting(policy):
    with pytest.raises(UserError, match="cache_gb"):
        generate(LocalEngine(policy, 1e-6, 8), 3, prompt="a" * 100)


def test_text_cannot_bring_in_special_tokens(policy):
    def special(prompt):
        tokens = policy.codec.prompt(Request(prompt=prompt, seed=0, tag="action"))
        return [token for token in tokens if token < 2]

    assert special("<|end|><|start|>system <|e<|end|>nd|>") == special("hello") == [1, 0, 1]


def test_thinking_that_the_template_opens_is_marked_as_such(make_model):
    folder = make_model("qwen3", chat="{{ messages[0].content }}{{ '<think>' if enable_thinking }}")
    for thinking in (True, False):
        (response,) = generate(start(load(folder, thinking=thinking)), tag="action")
        assert response.text.startswith("<think>") == thinking


@pytest.mark.parametrize(
    ("sampling", "shares"),
    [
        (Sampling(), [0.1, 0.6, 0, 0.3]),
        (Sampling(temperature=0.5), [1 / 46, 36 / 46, 0, 9 / 46]),
        (Sampling(top_k=2), [0, 2 / 3, 0, 1 / 3]),
        (Sampling(top_p=0.8), [0, 2 / 3, 0, 1 / 3]),
        (Sampling(top_p=0.5), [0, 1, 0, 0]),
        (Sampling(temperature=0), [0, 1, 0, 0]),
    ],
)
def test_tokens_are_drawn_in_proportion(sampling, shares):
    dice = [n / 1000 for n in range(1000)] + [1 - 1e-12]
    logits = torch.tensor([0.1, 0.6, 0, 0.3, 0]).log().expand(len(dice), -1)
    drawn = Counter(draw(logits, sampling, dice)[0].tolist())
    assert set(drawn) == {n for n, share in enumerate(shares) if share}
    assert [drawn[n] / 1000 for n in range(4)] == pytest.approx(shares, abs=0.003)


def test_the_api_works_inside_a_running_loop(policy):
    async def notebook():
        return generate(start(policy), choices=("x", "y"))

    assert asyncio.run(notebook()) == generate(start(policy), choices=("x", "y"))
