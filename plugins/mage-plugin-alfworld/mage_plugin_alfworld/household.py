"""One game on TextWorld's logic, able to jump to any state. Only a worker may import this.

TextWorld's own environment translates a game four times before its first step, and parses the
same grammar rules again at each step. Importing this module makes it remember both, and keeps it
from copying the entities, which it only reads, for every word that it says.
"""

import copy
import functools
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fast_downward
from textworld.envs.pddl import logic, textgen
from textworld.generator.game import EntityInfo
from textworld.logic import Rule

from mage_plugin_alfworld.names import readable

GOAL = re.compile(r'(?<=Your task is to: )[^"\\#{\[]*(?=")')
PLACEHOLDER = "GOAL"

_planner = fast_downward.load_lib()
_game_logic = functools.lru_cache(8)(logic.GameLogic)
_translated = functools.lru_cache(1)(fast_downward.pddl2sas)
_parsed = functools.lru_cache(1024)(textgen._parse_and_convert)
# The second translation serves only the planner's search, which is never asked for.
fast_downward.pddl2sas = lambda domain, problem, **_: _translated(domain, problem)
textgen._parse_and_convert = lambda *given, **named: copy.deepcopy(_parsed(*given, **named))
textgen.copy_context = lambda old: old | {key: dict(old[key]) for key in ("variables", "mapping")}
Rule.parse_conjunctive_query = functools.lru_cache(1024)(Rule.parse_conjunctive_query)


class Household:
    def __init__(self, path: Path) -> None:
        game = json.loads(path.read_bytes())
        # Without its goal, a grammar is the same for all games, and is parsed once.
        self._goal = next(iter(GOAL.findall(game["grammar"])), PLACEHOLDER)
        self._grammar = GOAL.sub(PLACEHOLDER, game["grammar"])
        self._logic = _game_logic(game["pddl_domain"], self._grammar)
        self._state = state = logic.PddlState(_planner, game["pddl_problem"], self._logic)
        self._program = state.sas.encode()
        state.task = state.sas = state.sas_replan = state.pddl_problem = None
        # Its count of each entity's facts drifts when steps are undone, and no entity ever leaves.
        state._remove_variable = lambda variable: None
        self._start = frozenset(state.facts)
        types = {thing.name: thing.type for fact in self._start for thing in fact.arguments}
        self._entities = {identifier: EntityInfo(identifier, t) for identifier, t in types.items()}
        self._names = readable(types)
        for identifier, entity in self._entities.items():
            entity.name, entity.definite, entity.indefinite = self._names[identifier], "the", "a"
        self._commands: dict[str, str] = {}

    def after(self, operators: Sequence[str]) -> dict[str, Any]:
        """What the last of these planner operators says, and the state that they lead to."""
        state = self._state
        _planner.load_sas(self._program)
        facts = set(state.facts)
        state.remove_facts(facts - self._start)
        state.add_facts(self._start - facts)
        action = None
        for operator in operators:
            action = self._applicable()[operator]
            state.apply(action)
        if action:
            text = self._derive(action.feedback_rule, action.mapping)
        else:
            text = self._derive("#intro#", {}).replace(PLACEHOLDER, self._goal)

        commands: dict[str, str] = {}
        for operator, action in self._applicable().items():
            if operator not in self._commands:
                action.command_template = self._derive(action.command_template, action.mapping)
                self._commands[operator] = action.format_command(self._names)
            commands.setdefault(self._commands[operator], operator)
        return {
            "text": text,
            "key": self._key(),
            "commands": dict(sorted(commands.items())),
            "won": bool(state.check_goal()),
        }

    def _applicable(self) -> dict[str, Any]:
        actions = self._state.all_applicable_actions()
        return {self._state._operators[action.id].name: action for action in actions}

    def _derive(self, rule: str, mapping: dict[Any, Any]) -> str:
        context = {
            "state": self._state,
            "facts": (),
            "variables": {slot.name: self._entities[thing.name] for slot, thing in mapping.items()},
            "mapping": mapping,
            "entity_infos": self._entities,
        }
        return str(self._logic.grammar.derive(rule, context))

    def _key(self) -> str:
        """Equal for states that behave alike. A noted absence matters only if the grammar asks."""
        changed = self._start.symmetric_difference(self._state.facts)
        telling = sorted(str(f) for f in changed if not f.is_negation or f.name in self._grammar)
        return hashlib.blake2b("\n".join(telling).encode(), digest_size=10).hexdigest()
