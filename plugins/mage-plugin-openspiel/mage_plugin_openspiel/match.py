"""One play of an OpenSpiel game."""

import copy
import functools
import random
from typing import Any, NamedTuple, Self

import attrs

from mage_core import GameView, Observation
from mage_plugin_openspiel.guesses import guess

CHANCE = -1


@attrs.frozen(kw_only=True)
class SpielView(GameView):
    """What a solver needs besides, with nothing that the rules hide from it."""

    information: str
    """OpenSpiel's name for all that this side knows."""
    names: dict[int, str]
    """The legal actions, by their OpenSpiel numbers."""
    _state: Any = attrs.field(repr=False)

    @property
    def game(self) -> Any:
        return self._state.get_game()

    def imagine(self, rng: random.Random) -> Any:
        """A state that fits what this side knows, with whatever is hidden drawn anew.

        None if no such state is found, as can happen late in a game with many hidden moves.
        """
        return self._state.clone() if is_open(self.game) else guess(self._state, rng)


class Match:
    """Override `describe`, `name`, `anchor` and `remarks` to word a game."""

    def __init__(self, game: Any, player: int, reward_scale: float, rng: random.Random) -> None:
        self.state = game.new_initial_state()
        self.player = player
        self.moves: list[tuple[int, str]] = []
        """Who played what, without chance."""
        self.loss = 1.0
        """The share of a negative return that the agent is charged."""
        self._game = game
        self._traits = _traits(str(game))
        self._reward_scale = reward_scale
        self._rng = rng
        self._paid = 0.0
        self._refused = False
        self._named: dict[int, str] | None = None
        self._roll()

    def describe(self, player: int) -> str:
        traits = self._traits
        # Where something is hidden, a player needs all it has seen, and not just the table.
        if (traits.recalls and not traits.open) or not traits.observes:
            return str(self.state.information_state_string(player)).strip()
        return str(self.state.observation_string(player)).strip()

    def name(self, action: int) -> str:
        return " ".join(self.state.action_to_string(action).split())

    def anchor(self) -> str:
        return f"{self.player} {self.describe(self.player)}"

    def remarks(self) -> tuple[str, ...] | None:
        return None

    def observe(self) -> Observation:
        done, returns = self.state.is_terminal(), self.state.returns()
        own = returns[self.player]
        total, lead = (
            (own * self.loss if own < 0 else own) * self._reward_scale,
            own - returns[1 - self.player],
        )
        reward, self._paid = total - self._paid, total
        return Observation(
            "That is not a legal action.\n" * self._refused + self.describe(self.player),
            tuple(self._names().values()),
            self.anchor(),
            reward,
            done,
            success=done and lead > 0,
            draw=done and lead == 0,
            invalid=self._refused,
            remarks=self.remarks(),
        )

    @property
    def agents_turn(self) -> bool:
        return self._mover != 1 - self.player

    def step(self, action: str) -> None:
        self._refused = action not in self._names().values()
        if not self._refused:
            self.reply(action)

    def view(self) -> SpielView:
        other = 1 - self.player
        to_move = self._mover == other
        names = self._names() if to_move else {}
        return SpielView(
            text=self.describe(other),
            to_move=to_move,
            actions=tuple(names.values()),
            own_moves=self.moves_of(other),
            agent_moves=self.moves_of(self.player) if self.moves_are_public() else (),
            reward=self.state.returns()[other] * self._reward_scale,
            remarks=self.remarks(),
            information=self.state.information_state_string(other) if self._traits.recalls else "",
            names=names,
            state=self.state,
        )

    def reply(self, action: str) -> None:
        names = self._names()
        self.moves.append((self._mover, action))
        self.state.apply_action([*names][[*names.values()].index(action)])
        self._named = None
        self._roll()

    def lead(self) -> float:
        return float(self.state.returns()[self.player] - self.state.returns()[1 - self.player])

    def branch(self, action: int | None) -> Self:
        """A copy after an action or a chance event, or with None before even the deal."""
        branch = copy.copy(self)
        branch._named = None
        if action is None:
            branch.state, branch.moves = self._game.new_initial_state(), []
        else:
            if self._mover != CHANCE:
                branch.moves = [*self.moves, (self._mover, self.name(action))]
            branch.state = self.state.child(action)
        branch._mover = branch.state.current_player()
        return branch

    def moves_of(self, player: int) -> tuple[str, ...]:
        return tuple([move for mover, move in self.moves if mover == player])

    def moves_are_public(self) -> bool:
        return self._traits.open

    def _names(self) -> dict[int, str]:
        if self._named is None:
            self._named = {action: self.name(action) for action in self.state.legal_actions()}
        return self._named

    def _roll(self) -> None:
        while (mover := self.state.current_player()) == CHANCE:
            outcomes, chances = zip(*self.state.chance_outcomes(), strict=True)
            self.state.apply_action(self._rng.choices(outcomes, chances)[0])
        self._mover: int = mover


class _Traits(NamedTuple):
    open: bool
    """Nothing is hidden."""
    recalls: bool
    observes: bool


def is_open(game: Any) -> bool:
    return _traits(str(game)).open


@functools.cache
def _traits(name: str) -> _Traits:
    """OpenSpiel copies a game's whole description each time that it is asked."""
    import pyspiel

    kind = pyspiel.load_game(name).get_type()
    return _Traits(
        kind.information.name == "PERFECT_INFORMATION",
        kind.provides_information_state_string,
        kind.provides_observation_string,
    )
