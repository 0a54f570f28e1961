"""An OpenSpiel game as an environment."""

import functools
import random
from typing import Any, Literal

import attrs
from attrs.validators import ge, gt, le

from mage_core import Setting, UserError, numbered_tasks, task_number
from mage_plugin_openspiel.match import Match


@attrs.frozen(kw_only=True)
class SpielEnvironment:
    """Seats, tasks and rewards. A subclass names its game, and may word it with its own `Match`."""

    seat: Literal["first", "second", "mixed"] = "mixed"
    """With `mixed`, the agent moves first in even tasks and second in odd ones."""
    reward_scale: float = attrs.field(default=1.0, validator=gt(0))
    """Multiplies OpenSpiel's returns."""
    loss: float = attrs.field(default=1.0, validator=[ge(0), le(1)])
    """The share of a negative return that is charged. Less makes it cheaper to try for wins."""
    max_turns: int = attrs.field(default=100, validator=ge(1))
    """The agent's, in an attempt, invalid ones included."""

    @property
    def spiel(self) -> Any:
        return load(self.spiel_name())

    @property
    def worst_reward(self) -> float:
        return float(self.spiel.min_utility() * self.reward_scale)

    def spiel_name(self) -> str:
        raise NotImplementedError

    def match(self, player: int, rng: random.Random) -> Match:
        return Match(self.spiel, player, self.reward_scale, rng)

    def tasks(self, split: str) -> range:
        return numbered_tasks(split)

    def start(self, task: str, rng: random.Random) -> Match:
        player = {"first": 0, "second": 1, "mixed": task_number(task) % 2}[self.seat]
        match = self.match(player, rng)
        match.loss = self.loss
        return match


def _playable(environment: object, option: object, name: str) -> None:
    load(name)


@attrs.frozen(kw_only=True)
class OpenSpiel(SpielEnvironment):
    """Any two-player, turn-based OpenSpiel game, in OpenSpiel's own words."""

    game: str = attrs.field(validator=_playable)
    """Such as `connect_four` or `nim(pile_sizes=1;3;5)`."""

    @property
    def rules(self) -> str:
        return f"You are playing {self.spiel.get_type().long_name} against one opponent."

    def spiel_name(self) -> str:
        return self.game


@functools.cache
def load(name: str) -> Any:
    import pyspiel

    # OpenSpiel would answer an unknown name by printing all that it knows.
    if name.partition("(")[0] not in pyspiel.registered_names():
        raise ValueError(f"OpenSpiel has no game {name!r}")
    try:
        game = pyspiel.load_game(name)
    except pyspiel.SpielError as error:
        raise ValueError(f"can't load {name!r}: {error}") from error
    kind = game.get_type()
    if game.num_players() != 2:
        raise ValueError(f"{name} has {game.num_players()} players, but must have 2")
    if kind.dynamics != pyspiel.GameType.Dynamics.SEQUENTIAL:
        raise ValueError(f"the players of {name} don't take turns")
    if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        raise ValueError(f"{name} draws its own random numbers, so it can't be replayed")
    if not (kind.provides_observation_string or kind.provides_information_state_string):
        raise ValueError(f"{name} can't describe its states in text")
    return game


def spiel_game(setting: Setting) -> Any:
    """For an opponent that can play only OpenSpiel's games."""
    if not isinstance(setting.environment, SpielEnvironment):
        raise UserError("it plays only OpenSpiel games, such as kuhn and tictactoe")
    return setting.environment.spiel
