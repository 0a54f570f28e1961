"""Kuhn Poker in words. An attempt is one hand."""

import random

import attrs
from attrs.validators import ge, gt

from mage_plugin_openspiel import Match, SolvedEnvironment

CARDS = ("Jack", "Queen", "King")
REMARKS = ("The opponent is careful", "The opponent is bold")


@attrs.frozen(kw_only=True)
class KuhnPoker(SolvedEnvironment):
    """One hand of Kuhn Poker, for 5 times the chips won."""

    reward_scale: float = attrs.field(default=5.0, validator=gt(0))
    max_turns: int = attrs.field(default=6, validator=ge(1))

    rules = (
        "Kuhn Poker. Each player antes 1 chip and gets one of Jack, Queen and King. "
        "Check or bet 1 chip. Against a bet, fold or call. The higher card wins."
    )

    def spiel_name(self) -> str:
        return "kuhn_poker"

    def match(self, player: int, rng: random.Random) -> Match:
        return Hand(self.spiel, player, self.reward_scale, rng)


class Hand(Match):
    def describe(self, player: int) -> str:
        deal = self.state.history()
        if not self.state.is_terminal():
            told = [f"Opponent {move}s" for mover, move in self.moves[-1:] if mover != player]
            return ". ".join([*told, f"You hold a {CARDS[deal[player]]}"])
        mover, last = self.moves[-1]
        told = [] if mover == player else [f"Opponent {last}s"]
        if last != "fold":
            told.append(f"Opponent shows a {CARDS[deal[1 - player]]}")
        chips = self.state.returns()[player]
        return ". ".join([*told, f"You {'win' if chips > 0 else 'lose'} {abs(chips):g}"])

    def name(self, action: int) -> str:
        facing_bet = bool(self.moves) and self.moves[-1][1] == "bet"
        return (("fold", "call") if facing_bet else ("check", "bet"))[action]

    def anchor(self) -> str:
        return str(self.state.information_state_string(self.player))

    def remarks(self) -> tuple[str, ...]:
        return REMARKS

    def moves_are_public(self) -> bool:
        return True
