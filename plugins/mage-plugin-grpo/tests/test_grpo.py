import copy
import math
import random

import attrs
import pytest
import torch

from mage_core import Lesson, MetaEpisode, Model, ModelOptions, Response, TrainingError, Turn
from mage_core.policy import clipped_surrogate, kl_estimate, packs, score
from mage_plugin_grpo.options import Grpo


@pytest.fixture
def policy(tiny_model, device):
    return Model(ModelOptions(str(tiny_model), device, "fp32")).policy


def scored(policy, turn):
    return score(policy, *packs([turn], 0), 1.0)


def lesson(policy, shift=0.0, exact=True, first_advantage=2.0):
    """Turns of uneven lengths, one of them twice, as an engine `shift` too high samples them."""
    sampled = [((3, 4), (5,)), ((3, 4), (5,)), ((3, 4), (6, 7, 8, 0)), ((4,), (5, 6))]
    turns = []
    for ids, advantage in zip(sampled, [first_advantage, 0.5, -1.0, 0.0], strict=True):
        turn = Turn(attempt=0, kind="play", advantage=advantage, response=Response("", *ids))
        logprobs = tuple((scored(policy, turn).logprobs + shift).tolist())
        turns.append(attrs.evolve(turn, response=Response("", *ids, logprobs)))
    episode = MetaEpisode(group="g", opponent=None, turns=tuple(turns))
    return Lesson([episode], step=4, steps=4, temperature=1.0, exact=exact, rng=random.Random(0))


def weights(policy):
    return torch.cat([weight.detach().flatten() for weight in policy.trainable()])


def test_the_surrogate_clips_on_both_sides_and_again_for_losses():
    ratios = torch.tensor([1.0, 2.0, 0.5, 0.5, 2.0, 9.0])
    advantages = torch.tensor([1.0, 1.0, 1.0, -1.0, -1.0, -1.0])
    loss = clipped_surrogate(ratios.log(), torch.zeros(6), advantages, 0.2, 3.0)
    assert loss.tolist() == pytest.approx([-1, -1.2, -0.5, 0.8, 2, 3])


def test_k3_averages_to_the_divergence():
    p, q = torch.tensor([0.2, 0.8]), torch.tensor([0.5, 0.5])
    torch.testing.assert_close(p @ kl_estimate(p.log(), q.log()), p @ (p / q).log())


@pytest.mark.parametrize("pack_tokens", [1, 100])
def test_the_gradient_is_the_mean_over_all_tokens_however_they_are_packed(policy, pack_tokens):
    taught = lesson(policy)
    total = 0
    for turn in taught.episodes[0].turns:
        logprobs, entropies = scored(policy, turn)
        total += (-turn.advantage * logprobs - 0.3 * entropies).sum()
    expected = torch.autograd.grad(total / 8, policy.trainable())
    learner = Grpo(entropy_bonus=0.3, pack_tokens=pack_tokens, gradient_clip=1e9).start(policy)
    assert len(list(packs(taught.episodes[0].turns, pack_tokens))) == (2 if pack_tokens == 1 else 1)
    learner.update(taught)
    # After one step, Adam's first moment is a tenth of the gradient.
    found = [state["exp_avg"] * 10 for state in learner.state_dict()["state"].values()]
    torch.testing.assert_close(found, list(expected), atol=1e-5, rtol=1e-4)


def test_an_inexact_engine_is_measured_and_corrected_for(policy):
    options = Grpo(learning_rate=0, entropy_bonus=0, minibatch=2)
    exact = options.start(policy).update(lesson(policy))
    shifted = options.start(policy).update(lesson(policy, shift=0.3, exact=False))
    assert (shifted["logprob_gap"], shifted["clipped"]) == pytest.approx((0.3, 0), abs=1e-4)
    assert shifted["loss"] == pytest.approx(exact["loss"] * torch.e**-0.3, rel=1e-3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"shift": 1.0}, "isn't sampling the policy"), ({"first_advantage": torch.inf}, "not finite")],
)
def test_a_wrong_number_stops_the_run_before_it_reaches_the_weights(policy, fault, message):
    before = weights(policy)
    with pytest.raises(TrainingError, match=message):
        Grpo().start(policy).update(lesson(policy, **fault))
    assert torch.equal(weights(policy), before)


def test_later_epochs_are_clipped_against_the_sampled_policy(policy):
    assert Grpo(learning_rate=0.01, epochs=3).start(policy).update(lesson(policy))["clipped"] > 0


def test_the_kl_term_holds_the_policy_near_its_start(policy):
    def drift(kl):
        trained = attrs.evolve(policy, model=copy.deepcopy(policy.model))
        learner = Grpo(learning_rate=1e-4, kl=kl).start(trained)
        return [learner.update(lesson(trained))["kl"] for _ in range(25)]

    loose, tight = drift(1e-6), drift(30.0)
    assert loose[0] == pytest.approx(0, abs=1e-8)
    assert 0 < tight[-1] < loose[-1] / 4


def test_the_rate_rises_during_the_warmup():
    options = Grpo(learning_rate=3, warmup=2)
    assert [options.rate(step, 9) for step in (1, 2, 3, 4)] == pytest.approx([1, 2, 3, 3])


def test_the_linear_schedule_follows_the_run(policy):
    before = weights(policy)
    Grpo(learning_rate=0.004, schedule="linear", weight_decay=0).start(policy).update(
        lesson(policy)
    )
    assert (weights(policy) - before).abs().max().item() == pytest.approx(0.001, rel=1e-3)


def test_the_entropy_bonus_moves_to_its_final_value(policy):
    def loss(**bonus):
        return Grpo(learning_rate=0, **bonus).start(policy).update(lesson(policy))["loss"]

    assert loss(entropy_bonus=0, final_entropy_bonus=0.3) == loss(entropy_bonus=0.3)
    options = Grpo(entropy_bonus=4, final_entropy_bonus=1)
    assert [options.bonus(step, 4) for step in (1, 2, 3, 4)] == [4, 3, 2, 1]


def listed(policy, temperature):
    """A lesson without advantages: choices among three and two tokens, and one in free text."""
    sampled = [
        ((3, 4), (5, 6), ((5, 7, 8), (6, 9))),
        ((3, 4), (7,), ((5, 7, 8),)),
        ((4,), (5,), None),
    ]
    turns = []
    for prompt, ids, masks in sampled:
        turn = Turn(attempt=0, kind="play", response=Response("", prompt, ids, masks=masks))
        logprobs = tuple(score(policy, *packs([turn], 0), temperature).logprobs.tolist())
        turns.append(attrs.evolve(turn, response=attrs.evolve(turn.response, logprobs=logprobs)))
    episode = MetaEpisode(group="g", opponent=None, turns=tuple(turns))
    return attrs.evolve(lesson(policy), episodes=[episode], temperature=temperature)


def test_the_barrier_is_the_divergence_of_even_odds_from_the_listed_choices(policy):
    def divergence(context, choices):
        responses = (Response("", context, (choice,), masks=(choices,)) for choice in choices)
        turns = [Turn(attempt=0, kind="play", response=response) for response in responses]
        return -score(policy, *packs(turns, 9), 0.5).logprobs.mean() - math.log(len(choices))

    loss = 3 * (2 * divergence((3, 4), (5, 7, 8)) + divergence((3, 4, 5), (6, 9))) / 4
    expected = torch.autograd.grad(loss, policy.trainable())
    learner = Grpo(entropy_bonus=0, barrier=1, final_barrier=3, gradient_clip=1e9).start(policy)
    assert learner.update(listed(policy, 0.5))["loss"] == pytest.approx(loss.item(), abs=1e-5)
    found = [state["exp_avg"] * 10 for state in learner.state_dict()["state"].values()]
    torch.testing.assert_close(found, list(expected), atol=1e-5, rtol=1e-4)


def test_the_barrier_still_pulls_on_a_choice_that_entropy_has_given_up(policy):
    def pull(**bonus):
        learner = Grpo(learning_rate=0, **bonus).start(policy)
        return learner.update(listed(policy, 1e-4))["gradient_norm"]

    assert pull(entropy_bonus=0, barrier=1) > 100 * pull(entropy_bonus=1)


def test_the_barrier_leaves_free_text_alone(policy):
    def loss(barrier):
        return Grpo(learning_rate=0, barrier=barrier).start(policy).update(lesson(policy))["loss"]

    assert loss(5) == loss(0)
