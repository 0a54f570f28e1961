import copy
import random
import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mage_core import Response, UserError
from mage_core.rollout.answers import tagged
from mage_core.rollout.population import Weighted
from mage_core.seeds import Seeds

ROCK = "population=[{name: rps-favourite, throw: rock}]"
TEXT = "rollout.actions=text"
COUNTDOWN = """
import asyncio, attrs
from mage_core import Observation, hookimpl

@attrs.define
class Count:
    left: int

    async def observe(self):
        return Observation(f"{{{{ 7*7 }}}} left {self.left}", reward=1.0, done=not self.left)

    async def step(self, action):
        await asyncio.sleep(0)
        self.left -= 1

@attrs.frozen
class Countdown:
    length: int = 4
    max_turns: int = 9
    rules = "Count."

    async def tasks(self, split):
        return ["a", "b"]

    async def start(self, task, rng):
        return Count(self.length)

@hookimpl
def mage_environments():
    return {"countdown": Countdown}
"""


@pytest.fixture
def countdown(tmp_path):
    (tmp_path / "countdown.py").write_text(COUNTDOWN)
    return {"plugins": [tmp_path / "countdown.py"], "environment": "countdown"}


def says(action, remark="<remark>mind the rock</remark>"):
    return lambda request: remark if request.tag == "remark" else action


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("<action> a </action> no, <action>b</action>.", "b"),
        ("<think><action>a</action></think><action>b</action>", "b"),
        ("<action>a</action></think>so", ""),
        ("<think>perhaps <action>a</action>", ""),
        ("<action>a</action><action>b", "a"),
        ("<action><action>a</action></action>", "a"),
        ("</action><action>", ""),
        ("", ""),
    ],
)
def test_the_last_tag_after_the_thinking_counts(text, action):
    assert tagged(text, "action") == action


@given(st.lists(st.sampled_from(["<action>", "</action>", "<think>", "</think>", "a", "<", " "])))
def test_no_tag_is_left_in_an_action(pieces):
    assert "action>" not in tagged("".join(pieces), "action")


def test_many_unclosed_tags_are_read_quickly():
    started = time.process_time()
    assert tagged("<action>" * 500_000, "action") == ""
    assert time.process_time() - started < 1


def test_a_reflection_belongs_to_the_attempt_after_it(rollout):
    (episode,) = rollout("quickstart")
    assert [(turn.attempt, turn.kind) for turn in episode.turns] == [
        (0, "play"),
        (1, "reflect"),
        (1, "play"),
        (2, "reflect"),
        (2, "play"),
    ]


@pytest.mark.parametrize(
    ("reflector", "remarks", "transcripts"),
    [("self", 2, 0), ("history", 0, 2), ("both", 2, 2), ("none", 0, 0)],
)
def test_the_reflector_decides_what_is_remembered(
    rollout, scripted, reflector, remarks, transcripts
):
    engine = scripted(says("<think>secret</think><action>ROCK</action>"))
    (episode,) = rollout("quickstart", ROCK, TEXT, f"reflector={reflector}", engine=engine)
    first, last = engine.requests[0].prompt, engine.requests[-1].prompt
    assert (last.count("mind the rock"), last.count("threw rock")) == (remarks, transcripts)
    assert (first == last) == (reflector == "none")
    assert "secret" not in last
    assert not any(turn.invalid for turn in episode.turns)


def test_a_success_ends_the_meta_episode_if_asked(rollout, scripted):
    engine = scripted(lambda request: "paper")
    (episode,) = rollout("quickstart", ROCK, "episodes.stop_on_success=true", engine=engine)
    assert len(episode.turns) == len(episode.outcomes) == 1


def test_invalid_actions_are_penalized_reported_and_forfeit_in_the_end(rollout, scripted):
    engine = scripted(says("<action>dance</action>", remark="I forgot the tag"))
    (episode,) = rollout("kuhn", TEXT, "episodes.attempts=2", engine=engine)
    assert [turn.reward for turn in episode.turns] == [0] * 5 + [-10] + [0] * 6 + [-10]
    assert {(turn.penalty, turn.invalid) for turn in episode.turns} == {(0.5, True)}
    assert len({turn.anchor for turn in episode.turns[:6]}) == 1
    assert "not a legal action" in engine.requests[1].prompt


@pytest.mark.parametrize(("length", "penalty"), [(10, 0), (50, 0), (75, 1), (100, 2)])
def test_the_length_penalty_rises_from_half_the_limit(rollout, scripted, length, penalty):
    engine = scripted(lambda request: Response("<action>rock</action>", (1,), (1,) * length))
    limits = "rollout={actions: text, max_response_tokens: 100, length_penalty: 2}"
    assert rollout("quickstart", limits, engine=engine)[0].turns[0].penalty == penalty


def test_a_prompt_that_overflows_forfeits_only_its_attempt(rollout, scripted):
    engine = scripted(lambda r: "paper" if len(engine.requests) > 1 else Response(overflow=True))
    (episode,) = rollout("quickstart", ROCK, engine=engine)
    assert [outcome.reward for outcome in episode.outcomes] == [-1, 1, 1]
    assert (episode.turns[0].penalty, episode.turns[0].invalid) == (0, False)


def test_a_remark_is_cut_and_the_oldest_memory_goes_first(rollout, scripted):
    remarks = iter(["old " * 900, "new " * 900])
    engine = scripted(lambda r: f"<remark>{next(remarks)}</remark>" if r.tag == "remark" else "")
    options = (TEXT, "reflector=self", "rollout.memory_tokens=600")
    (episode,) = rollout("quickstart", *options, engine=engine)
    last = engine.requests[-1].prompt
    assert (last.count("old"), last.count("new"), episode.forgotten) == (0, 500, 1)


@pytest.mark.parametrize("retry", ["same", "fresh"])
def test_a_group_shares_its_deals_which_are_replayed_or_fresh(rollout, retry):
    options = (f"episodes.retry={retry}", "environment.seat=first")
    episodes = rollout("kuhn", *options, groups=12, size=4)
    deals = {
        (e.group, e.opponent, *(next(t.anchor for t in plays(e, n)) for n in range(3)))
        for e in episodes
    }
    assert len(deals) == 12
    assert all(len(set(deal[2:])) == 1 for deal in deals) == (retry == "same")
    assert len({e.turns for e in episodes[:4]}) > 1


def plays(episode, attempt):
    return (turn for turn in episode.turns if (turn.attempt, turn.kind) == (attempt, "play"))


def test_a_stream_draws_as_pythons_own_generator_does_even_after_a_copy():
    seeds = Seeds((1, 2))
    for make in (lambda rng: rng, copy.deepcopy):
        for draw in (
            lambda r: r.gauss(),
            lambda r: r.sample(range(9), 9),
            lambda r: r.randbytes(3),
        ):
            assert draw(make(seeds.rng("a"))) == draw(random.Random(seeds.seed("a")))


def test_opponents_can_be_mixed_within_a_group(rollout):
    episodes = rollout("quickstart", "train.mix_opponents=true", size=6)
    assert len({episode.opponent for episode in episodes}) == 3


def test_opponents_are_drawn_by_weight_in_every_position():
    weights = {"a": 1, "never": 0, "b": 3}
    draws = [Weighted().draw(weights, 2, random.Random(seed)) for seed in range(2000)]
    for position in zip(*draws, strict=True):
        assert set(position) == {"a", "b"}
        assert Counter(position)["a"] == pytest.approx(500, abs=60)


def test_an_async_environment_with_free_actions_plays_alone(rollout, scripted, countdown):
    engine = scripted(lambda request: "go")
    (episode,) = rollout(countdown, "rollout.observations=2", engine=engine)
    assert [outcome.reward for outcome in episode.outcomes] == [5, 5, 5]
    prompt = engine.requests[3].prompt
    assert [f"left {n}" in prompt for n in (4, 3, 2, 1)] == [False, False, True, True]
    assert prompt.count("go") == 3
    assert "{{ 7*7 }}" in prompt


def test_a_game_that_ends_before_the_first_move_keeps_its_reward(rollout, countdown):
    (episode,) = rollout(countdown, "environment.length=0")
    assert [outcome.reward for outcome in episode.outcomes] == [1, 1, 1]


def test_an_environment_played_alone_refuses_a_population(rollout, countdown):
    with pytest.raises(UserError, match="played alone"):
        rollout(countdown, "population=[random]")


@pytest.mark.parametrize("template", ["{{ rulez }}", "{% if", "{{ rules.__class__.__mro__ }}"])
def test_a_bad_template_is_named(rollout, template):
    with pytest.raises(UserError, match=r"prompts\.play"):
        rollout("quickstart", f"prompts.play='{template}'")
