import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from mage_core import Agent, UserError, load_config

THROWS = ["rock", "paper", "scissors"]


def play(agent, recipe, reply):
    """A loop as a user would write it, over one of the shipped games."""
    game = load_config(recipe).environment.start("0", random.Random(0))
    while True:
        while game.view().to_move:
            game.reply(reply(game.view()))
        if (seen := game.observe()).done:
            break
        game.step(agent.act(seen))
    agent.observe(seen)
    agent.reflect()
    return seen.success


def test_a_run_adapts_in_the_users_own_loop_and_its_memory_can_be_kept(adapted, tmp_path):
    agent = Agent(adapted.path)
    for throw in THROWS:
        agent.reset()
        play(agent, "quickstart", lambda view, throw=throw: throw)
        play(agent, "quickstart", lambda view, throw=throw: throw)
        agent.save_memory(tmp_path / "memory.json")
        other = Agent(adapted.path, engine=agent.engine)
        other.load_memory(tmp_path / "memory.json")
        assert other.memory == agent.memory != ()
        assert play(other, "quickstart", lambda view, throw=throw: throw)


@pytest.mark.parametrize("actions", ["legal", "text"])
def test_it_is_prompted_just_as_in_training(rollout, scripted, actions):
    def answer(request):
        first = request.choices[0]
        return f"<{request.tag}>{first}</{request.tag}>" if request.tag else first

    options = [
        f"rollout={{actions: {actions}, observations: 2}}",
        "reflector=both",
        "environment.seat=first",
        "population=[{name: pattern, order: '012345678'}]",
    ]
    trained, own = scripted(answer), scripted(answer)
    rollout("tictactoe", *options, "episodes.stop_on_success=false", engine=trained)
    agent = Agent("tictactoe", options, engine=own)
    for _ in range(3):
        play(agent, "tictactoe", lambda view: view.actions[0])
    assert len(trained.requests) > 10
    assert [r.prompt for r in own.requests[:-1]] == [r.prompt for r in trained.requests]


def test_plain_text_will_do_and_a_reward_counts_once(scripted):
    agent = Agent("kuhn", ["rollout.actions=text", "reflector=history"], engine=scripted(str))
    with pytest.raises(UserError, match="give it an observation first"):
        agent.reflect()
    agent.act("Go.", ["on"], reward=1)
    agent.observe("Good.", reward=2)
    agent.act()
    agent.observe("Over.", reward=4)
    assert agent.reflect()[0].text.endswith("Over.\nTotal reward: 7")


def test_agents_in_many_threads_share_one_model(adapted):
    engine = Agent(adapted.path).engine

    def match(seed):
        agent = Agent(adapted.path, engine=engine, seed=seed)
        return [play(agent, "quickstart", lambda view: THROWS[seed % 3]) for _ in range(3)][-1]

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(match, range(6)))


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 2}'])
def test_a_file_that_is_no_memory_is_named(tmp_path, text):
    (tmp_path / "odd.json").write_text(text)
    with pytest.raises(UserError, match=r"odd\.json"):
        Agent("kuhn", ["engine=random"]).load_memory(tmp_path / "odd.json")
