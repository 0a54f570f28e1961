import shutil

import pytest
import torch

import mage_core
from mage_core import MetaEpisode, Turn
from mage_plugin_ppo.estimates import estimates


def episode(group, *turns):
    """Each turn is a reward, a penalty, a discount and a value, which stands in as the score."""
    made = (
        Turn(attempt=0, kind="play", shaped_reward=r, penalty=p, discount=d, score=value)
        for r, p, d, value in turns
    )
    return MetaEpisode(group=group, opponent=None, turns=tuple(made))


def estimated(episodes, gae_lambda):
    found = estimates(episodes, lambda turn: turn.score, gae_lambda, lambda each: each.group)
    return {turn.score: estimate for turn, estimate in found}


def test_gae_follows_its_definition_and_is_centered_over_the_peers():
    long = episode("a", (1, 0.5, 0.6, 2.0), (0, 0, 1.0, 3.0), (4, 0, 0.6, 5.0))
    found = estimated([long, episode("a", (7, 0, 1, 1.0)), episode("b", (9, 0, 1, 0.0))], 0.5)
    deltas = [0.5 + 0.6 * 3 - 2, 5 - 3, 4 - 5]
    raw = {
        2.0: deltas[0] + 0.3 * deltas[1] + 0.3 * 0.5 * deltas[2],
        3.0: deltas[1] + 0.5 * deltas[2],
        5.0: deltas[2],
        1.0: 6,
    }
    for value, advantage in raw.items():
        centered = advantage - sum(raw.values()) / 4
        assert found[value] == pytest.approx((value, value + advantage, centered))
    assert found[0.0].advantage == 0


def test_a_turn_with_no_choice_passes_its_reward_back():
    found = estimated([episode("a", (0, 0, 0.5, 1.0), (2, 0, 0.5, None), (0, 0, 1, 8.0))], 0)
    assert found.keys() == {1.0, 8.0}
    assert found[1.0].target == 0.5 * (2 + 0.5 * 8)


@pytest.mark.slow
def test_a_tiny_model_learns_to_adapt_and_to_value(adapted, lines, tmp_path):
    run = mage_core.train(
        adapted.path / "config.yaml", ["optimizer=ppo", "train.steps=90"], out=tmp_path
    )
    assert run.after.attempts[2].success >= 0.9
    losses = [line["value_loss"] for line in lines(tmp_path / "metrics.jsonl")]
    assert sum(losses[-10:]) < 0.8 * sum(losses[:10])


def test_the_value_head_is_checkpointed(short, contents, tmp_path):
    options = [*short, "optimizer={name: ppo, minibatch: 20, epochs: 2}"]
    mage_core.train("kuhn", [*options, "train.keep_checkpoints=4"], out=tmp_path)
    whole = contents(tmp_path)
    assert torch.load(tmp_path / "checkpoints/step-000002/optimizer.pt")["value_head"].all()
    for later in tmp_path.glob("checkpoints/step-00000[34]"):
        shutil.rmtree(later)
    mage_core.train("kuhn", options, out=tmp_path, resume=True)
    assert contents(tmp_path) == whole


@pytest.mark.pretrained
def test_it_learns_quickstart(tmp_path):
    run = mage_core.train("quickstart", ["optimizer=ppo"], out=tmp_path)
    assert run.after.attempts[2].success >= 0.9
