"""The promises of environments, opponents and reflectors."""

import asyncio
import functools
import json
import random
from collections.abc import Callable, Sequence
from typing import Any

from mage_core import jsonl
from mage_core.cohort import run_together
from mage_core.config.schema import Config
from mage_core.game import Observation
from mage_core.protocols import Stateful, resolved
from mage_core.rollout.engines import Random
from mage_core.rollout.table import Assignment, Table
from mage_core.seeds import Seeds
from mage_core.testing.options import check_options, require
from mage_core.testing.stage import config_with, played
from mage_core.trajectory import Entry

GARBAGE = ("", " ", "\0\x1b[2J\n", "-1", "9" * 5000, "<action>", "{{ 7*7 }}", "²", "ü" * 2000)
TASKS = 5


def check_environment(environment: Any, opponent: Any = None) -> None:
    """A game for two is played against `opponent`, by default one that moves at random."""
    check_options(environment)
    require(isinstance(environment.rules, str), "`rules` must be text")
    config = config_with(environment, opponent)
    run_together([functools.partial(_check_games, config)])
    _check_repeats(config, groups=2)


def check_opponent(opponent: Any, environment: Any = None) -> None:
    """It plays `environment`, by default a game with two listed actions."""
    _check_part(opponent, config_with(environment, opponent))


def check_reflector(reflector: Any, environment: Any = None) -> None:
    config = config_with(environment, reflector=reflector)
    _check_part(reflector, config)
    memories = (outcome.memory for episode in played(config) for outcome in episode.outcomes)
    require(all(isinstance(e, Entry) for each in memories for e in each), "it must return entries")


def _check_part(part: Any, config: Config) -> None:
    before = json.dumps(part.state_dict()) if isinstance(part, Stateful) else None
    _check_repeats(config)
    if isinstance(part, Stateful):
        require(json.dumps(part.state_dict()) == before, "state must change only in `absorb`")
        part.absorb(played(config))
    check_options(part)


def _check_repeats(config: Config, groups: int = 6) -> None:
    first, second = ([*map(jsonl.to_line, played(config, groups=groups))] for _ in range(2))
    require(first == second, "the same seed must give the same play: use only the `rng` given")


async def _check_games(config: Config) -> None:
    environment: Any = config.environment
    train, test = [await resolved(environment.tasks(split)) for split in ("train", "test")]
    require(train and test, "the splits train and test must each have tasks")
    require(_disjoint(train, test), "the splits train and test must be disjoint")
    for task in map(str, test[:TASKS]):
        rng = random.Random(task)
        first, actions = await _attempt(config, task, lambda seen, rng=rng: _legal(seen, rng))
        for seen, action, after in zip(first, actions, first[1:], strict=False):
            refused = seen.actions and after.invalid
            require(not refused, f"a legal action must be accepted, unlike {action!r}")
        script = iter(actions)
        # Two at once, since games of one task must not share their state.
        both = await asyncio.gather(
            *(
                _attempt(config, task, lambda seen, s=s: next(s, ""))
                for s in (script, iter(actions))
            )
        )
        require(both[0][0] == both[1][0] == first, "the same seed must give the same play")
    for garbage in GARBAGE:
        try:
            shown, _ = await _attempt(config, str(test[0]), lambda seen, g=garbage: g, most=2)
        except Exception as error:
            raise AssertionError(
                f"no action may raise, unlike {garbage[:20]!r}: {error!r}"
            ) from error
        listed = shown[0].actions and not shown[0].form and not shown[0].done
        require(not listed or shown[1].invalid, f"{garbage[:20]!r} must be reported as invalid")


async def _attempt(
    config: Config, task: str, choose: Callable[..., str], most: int = 10**6
) -> tuple[list[Observation], list[str]]:
    seeds, member = Seeds(("check", task)), next(iter(config.population), None)
    assignment = Assignment("", (task,), False, member, seeds, seeds)
    table = Table(config, lambda engine=None, model=None: Random(), assignment)
    seen, actions = [await table.start(0)], list[str]()
    while not seen[-1].done and len(actions) < most:
        actions.append(choose(seen[-1]))
        await asyncio.sleep(0)
        seen.append(await table.step(actions[-1]))
    return seen, actions


def _legal(seen: Observation, rng: random.Random) -> str:
    require(seen.actions is None or seen.actions, "a game that goes on must have a legal action")
    lines = all(action and "\n" not in action for action in seen.actions or ())
    require(lines, "each legal action must be one line")
    return rng.choice(seen.actions) if seen.actions else (seen.form or "...").replace("...", "1")


def _disjoint(one: Sequence[Any], other: Sequence[Any]) -> bool:
    few, many = sorted((one, other), key=len)
    if isinstance(many, range):
        return not any(task in many for task in few[: 10**6] if isinstance(task, int))
    return {*map(str, few)}.isdisjoint(map(str, many))
