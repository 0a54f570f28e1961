import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mage_core
from mage_core.testing.stage import played
from mage_plugin_negotiation.game import Bargain, Negotiation


def bargained(*messages):
    game = Bargain(Negotiation(), "lamp", value=80, cost=20)
    for message in messages:
        (game.reply if game.view().to_move else game.step)(message)
    return game.observe()


@pytest.mark.parametrize(
    ("messages", "reward"),
    [
        (["Only 70, friend.", "I accept nothing above 75"], 0.10),
        (["70", "Accept!"], 0.10),
        (["70", "offer 50,5 at most", "Fine, 50."], 0.295),
        (["70", "30", "Never.", "40", "accept"], 0.39),
        (["Hello.", "accept"], -0.20),
        (["70", "leave"], 0.0),
        (["90", "1", "90", "2", "90", "3", "90"], -0.03),
    ],
)
def test_the_buyer_earns_what_it_saves_less_the_delay(messages, reward):
    seen = bargained(*messages)
    assert (seen.done, seen.success, seen.reward) == (True, None, pytest.approx(reward))


@pytest.mark.parametrize("message", ["", "hm", "-5", "1000", "9" * 5000])
def test_a_message_without_a_price_is_invalid(message):
    assert bargained("70", message).invalid


@given(st.lists(st.text() | st.integers(0, 100).map(str), min_size=9, max_size=9))
def test_no_talk_pays_less_than_running_out_of_turns(messages):
    game = Negotiation().start("0", random.Random(0))
    for message in messages:
        if not game.over:
            (game.reply if game.view().to_move else game.step)(message)
    assert game.observe().reward >= Negotiation().worst_reward


def test_neither_side_is_told_the_others_worth():
    game = Bargain(Negotiation(), "lamp", value=77, cost=33)
    game.reply("90")
    assert "77" not in repr(game.view())
    assert "33" not in repr(game.observe())


def test_results_have_rewards_and_no_success(mage):
    found = json.loads(mage("eval", "negotiation", "engine=random", "--json").out)
    assert {found["overall"][key] for key in ("success", "draws", "success_so_far")} == {None}
    assert found["overall"]["reward"] == pytest.approx(Negotiation().worst_reward)
    assert "success" not in mage("eval", "negotiation", "engine=random").out


def test_the_llm_speaks_in_its_persona_and_recalls_earlier_games(scripted):
    engine = scripted(lambda r: "<think>55</think><action>Arr,\n60.</action>" if r.tag else "60")
    config = mage_core.load_config("negotiation", ["population=[{name: llm, persona: A pirate.}]"])
    episodes = played(config, lambda engine_options=None, model=None: engine, groups=1)
    assert episodes[0].turns[0].observation == "Seller: Arr, 60."
    asked = [request.prompt for request in engine.requests if request.tag]
    assert all(prompt.startswith("A pirate.") for prompt in asked)
    assert asked[-1].count("An earlier game") == 2


def test_the_llm_stops_within_its_budget_and_goes_on_with_a_larger_one(mage, short, tmp_path):
    def train(budget, *more):
        population = f"population=[{{name: noisy, opponent: {{name: llm, budget: {budget}}}}}]"
        options = ("eval={every: 0, tasks: 2}", "train.checkpoint_every=9", "--out=run")
        return mage("train", "quickstart", *short, population, *options, *more)

    def spent():
        state = json.loads(max(tmp_path.glob("run/checkpoints/*/state.json")).read_text())
        return state["step"], state["parts"]["opponent noisy/opponent"]["spent"]

    stopped = train(15_000)
    assert (stopped.status, "budget of 15,000" in stopped.err) == (1, True)
    step, before = spent()
    assert (0 < step < 4, 10_000 < before <= 15_000) == (True, True)
    assert train(99_000, "--resume").status == 0
    assert spent() > (4, before)
