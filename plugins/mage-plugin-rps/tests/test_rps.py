import random

import pytest

from mage_plugin_rps.game import THROWS, RockPaperScissors

WINS = {("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")}


@pytest.mark.parametrize("mine", THROWS)
@pytest.mark.parametrize("theirs", THROWS)
def test_each_pair_of_throws_pays_by_the_rules(mine, theirs):
    game = RockPaperScissors().start("0", random.Random(0))
    game.reply(theirs)
    assert theirs not in game.observe().text
    game.step(mine)
    seen = game.observe()
    assert seen.reward == ((mine, theirs) in WINS) - ((theirs, mine) in WINS)
    assert (seen.done, seen.success) == (True, seen.reward > 0)


@pytest.mark.parametrize(
    ("opponent", "habit"),
    [
        ("{name: rps-favourite, throw: paper}", lambda now, own, agent: now == "paper"),
        ("rps-cycle", lambda now, own, agent: (now, own) in WINS),
        ("rps-copycat", lambda now, own, agent: now == agent),
        ("rps-counter", lambda now, own, agent: (now, agent) in WINS),
    ],
)
def test_each_opponent_keeps_its_habit(rollout, opponent, habit):
    (episode,) = rollout("quickstart", f"population=[{opponent}]", "episodes.attempts=12")
    agent = [turn.answer for turn in episode.turns if turn.kind == "play"]
    own = [outcome.observation.split()[-1] for outcome in episode.outcomes]
    assert all(map(habit, own[1:], own, agent))


def test_a_slip_breaks_the_habit(rollout):
    episodes = rollout("quickstart", "population=[{name: rps-favourite, slip: 0.3}]", groups=400)
    rocks = [o.observation.endswith("rock") for episode in episodes for o in episode.outcomes]
    assert sum(rocks) / len(rocks) == pytest.approx(0.8, abs=0.04)
