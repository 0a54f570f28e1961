"""The exact best response to scripted opponents, in a game that is small enough to walk."""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import attrs

from mage_core import Chances
from mage_plugin_openspiel.environment import SpielEnvironment
from mage_plugin_openspiel.match import Match, is_open


@attrs.frozen(kw_only=True)
class SolvedEnvironment(SpielEnvironment):
    """A game with few states, whose results get exact ceilings."""

    def solve(
        self, opponents: Sequence[tuple[float, Chances]], later: bool
    ) -> dict[str, float] | None:
        if 2 * self.max_turns <= self.spiel.max_game_length():
            return None  # The agent could run out of turns.
        seats = {"first": [0], "second": [1], "mixed": [0, 1]}[self.seat]
        worlds = [
            _World(chance / len(seats), opponent, self.match(seat, random.Random(0)).branch(None))
            for seat in seats
            for chance, opponent in opponents
        ]
        best = _Solver(is_open(self.spiel)).value(worlds)
        priced = {"reward": best.chips * self.reward_scale} if self.loss == 1 else {}
        return {"success": best.success} | priced


class _World(NamedTuple):
    """One way that things may stand, for all that the agent knows."""

    chance: float
    opponent: Chances
    match: Match

    def after(self, action: int, chance: float = 1.0) -> "_World":
        return _World(self.chance * chance, self.opponent, self.match.branch(action))


class _Value(NamedTuple):
    """Each is the best on its own, and the two may need different play."""

    success: float
    chips: float


class _Solver:
    def __init__(self, open_game: bool) -> None:
        self._open = open_game
        self._known: dict[Hashable, _Value] = {}

    def value(self, worlds: list[_World]) -> _Value:
        """Plays on to the agent's next decisions. The result is weighted by the worlds' chances."""
        values, decisions = [], defaultdict(list)
        while worlds:
            world = worlds.pop()
            match, state = world.match, world.match.state
            if state.is_terminal():
                chips = state.returns()[match.player]
                values.append((world.chance * (match.lead() > 0), world.chance * chips))
            elif state.is_chance_node():
                worlds += [world.after(*outcome) for outcome in state.chance_outcomes()]
            elif state.current_player() == match.player:
                decisions[match.player, state.information_state_string()].append(world)
            else:
                view = match.view()
                odds = world.opponent(view)
                worlds += [world.after(n, odds[a]) for n, a in view.names.items() if odds.get(a)]
        values += map(self._decided, decisions.values())
        return _Value(*map(sum, zip(*values, strict=True)))

    def _decided(self, worlds: list[_World]) -> _Value:
        """One action must serve all the worlds that the agent can't tell apart."""
        total, match = sum(world.chance for world in worlds), worlds[0].match
        worlds = [world._replace(chance=world.chance / total) for world in worlds]
        place = str(match.state) if self._open else match.state.information_state_string()
        key = (match.player, place, frozenset((w.opponent, round(w.chance, 12)) for w in worlds))
        if key not in self._known:
            options = [
                self.value([world.after(action) for world in worlds])
                for action in match.state.legal_actions()
            ]
            self._known[key] = _Value(*map(max, zip(*options, strict=True)))
        return _Value(*(total * part for part in self._known[key]))
