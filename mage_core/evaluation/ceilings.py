"""The best results that any player could have, where the game can be solved."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from mage_core.config.schema import Config, Member
from mage_core.game import GameView
from mage_core.protocols import Scripted, Solvable


class _UnknownPlayError(Exception):
    pass


def ceilings(config: Config) -> dict[str, Any]:
    """The fields of an `Evaluation` that can be computed for this population."""
    members = [member for member in config.population if member.weight]
    each = {member.label: _best(config, [member], later=True) for member in members}
    known = {label: best for label, best in each.items() if best}
    if not known or len(known) < len(members):
        return {"ceiling_by_opponent": known}
    total = sum(member.weight for member in members)
    return {
        "ceiling": {
            name: sum(member.weight * known[member.label][name] for member in members) / total
            for name in known[members[0].label]
        },
        "ceiling_by_opponent": known,
        "blind_ceiling": _best(config, members, later=False),
    }


def _best(config: Config, members: Sequence[Member], later: bool) -> dict[str, float] | None:
    scripted = all(isinstance(member.opponent, Scripted) for member in members)
    if not scripted or not isinstance(config.environment, Solvable):
        return None
    total = sum(member.weight for member in members)
    mixture = [(m.weight / total, functools.partial(_chances, m.opponent)) for m in members]
    try:
        return config.environment.solve(mixture, later)
    except _UnknownPlayError:
        return None


def _chances(opponent: Any, view: GameView) -> Mapping[str, float]:
    chances: Mapping[str, float] | None = opponent.chances(view)
    if chances is None:
        raise _UnknownPlayError
    return chances
