import itertools
import random
from fractions import Fraction

import pytest

import mage_core
from mage_plugin_kuhn.game import KuhnPoker
from mage_plugin_kuhn.opponents import Aggressive, Conservative, Intermediate


class Deck:
    """Stands in for the generator, to deal given cards."""

    def __init__(self, *cards):
        self.cards = list(cards)

    def choices(self, outcomes, chances):
        return [self.cards.pop(0)]


def play(opponent, seat, mine, theirs, plan):
    """The observations of a hand in which the agent takes the first action of its plan it may."""
    deck = Deck(mine, theirs) if seat == "first" else Deck(theirs, mine)
    hand = KuhnPoker(seat=seat).start("0", deck)
    while True:
        while (view := hand.view()).to_move:
            hand.reply(opponent.act(view, random.Random(0)))
        yield (seen := hand.observe())
        if seen.done:
            return
        hand.step(next(action for action in plan if action in seen.actions))


@pytest.mark.parametrize(
    ("opponent", "seat", "chips"),
    [
        (Conservative(), "first", "1/6"),
        (Conservative(), "second", "1/3"),
        (Aggressive(), "first", "1/3"),
        (Aggressive(), "second", "1/3"),
        (Intermediate(), "first", "1/3"),
        (Intermediate(), "second", "1/6"),
    ],
)
def test_the_best_reply_to_each_opponent_wins_the_known_chips(opponent, seat, chips):
    def value(mine, plan):
        hands = (play(opponent, seat, mine, theirs, plan) for theirs in {0, 1, 2} - {mine})
        return sum(seen.reward for hand in hands for seen in hand)

    plans = list(itertools.product(["check", "bet"], ["fold", "call"]))
    best = sum(max(value(mine, plan) for plan in plans) for mine in range(3))
    assert Fraction(best) / 5 / 6 == Fraction(chips)


def test_the_opponents_card_shows_only_at_a_showdown():
    folded = [seen.text for seen in play(Aggressive(), "first", 0, 2, ["check", "fold"])]
    assert folded == ["You hold a Jack", "Opponent bets. You hold a Jack", "You lose 1"]
    *_, called = play(Aggressive(), "first", 0, 2, ["bet"])
    assert (called.text, called.reward) == (
        "Opponent calls. Opponent shows a King. You lose 2",
        -10,
    )


def test_free_losses_leave_the_ceiling_of_wins_and_none_of_reward():
    options = ["engine=random", "eval.tasks=64", "environment={seat: first, loss: 0}"]
    found = mage_core.evaluate("kuhn", [*options, "population=[kuhn-aggressive]"])
    assert found.ceiling == found.blind_ceiling == {"success": pytest.approx(1 / 2)}
    first = found.attempts[0]
    assert 5 * first.success <= first.reward <= 10 * first.success
