"""Renders prompts. Each runs from the most widely shared text to the least."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from mage_core.config.schema import Rollout, Templates
from mage_core.errors import UserError, unknown
from mage_core.game import Observation
from mage_core.trajectory import Entry

BUILT_IN = Path(__file__).parent / "templates"
SHARED_VARIABLES = ("goal", "observation", "actions", "form")
VARIABLES = {
    "play": ("memory", "steps"),
    "transcript": ("steps", "reward", "success"),
    "reflect": ("memory", "transcript"),
}


class Step(NamedTuple):
    """A turn as later prompts show it, without the thinking."""

    observation: str | None
    """None once it is too old to be kept."""
    action: str


class Prompts:
    def __init__(self, templates: Templates, rollout: Rollout, rules: str) -> None:
        import jinja2.meta
        import jinja2.sandbox

        # Sandboxed, because a run folder from someone else may bring its own templates.
        jinja = jinja2.sandbox.SandboxedEnvironment(
            undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        self._rules = rules
        self._observations = rollout.observations
        self._rendered = functools.lru_cache(4096, typed=True)(self._render_anew)
        self._templates = {}
        for name, source in attrs.asdict(templates).items():
            if source is None:
                source = (BUILT_IN / f"{rollout.actions}-{name}.jinja").read_text("utf-8")
            try:
                self._templates[name] = jinja.from_string(source)
            except jinja2.TemplateSyntaxError as error:
                raise UserError(f"prompts.{name}, line {error.lineno}: {error}") from error
            # Each rendering copies them, and from a plain dict that is several times as fast.
            self._templates[name].globals = dict(jinja.globals)
            known = {"rules", *SHARED_VARIABLES, *VARIABLES[name]}
            if strange := jinja2.meta.find_undeclared_variables(jinja.parse(source)) - known:
                raise UserError(f"prompts.{name}: {unknown('variable', min(strange), known)}")

    def play(self, memory: Sequence[Entry], steps: Sequence[Step], now: Observation) -> str:
        if self._observations is not None:
            old = max(0, len(steps) + 1 - self._observations)
            steps = [*(Step(None, step.action) for step in steps[:old]), *steps[old:]]
        return self._render("play", now, tuple(memory), tuple(steps))

    def transcript(self, steps: Sequence[Step], last: Observation, reward: float) -> str:
        return self._render("transcript", last, tuple(steps), reward, last.success)

    def reflect(self, memory: Sequence[Entry], transcript: Entry, last: Observation) -> str:
        return self._render("reflect", last, tuple(memory), transcript.text)

    def _render(self, name: str, seen: Observation, *values: Any) -> str:
        """Takes the template's own `VARIABLES` in order, which the cache looks up fastest."""
        actions = None if seen.actions is None else tuple(seen.actions)
        return self._rendered(name, seen.goal, seen.shown, actions, seen.form, *values)

    def _render_anew(self, name: str, *given: Any) -> str:
        values = dict(zip(SHARED_VARIABLES + VARIABLES[name], given, strict=True))
        try:
            return self._templates[name].render(values, rules=self._rules)
        except Exception as error:
            raise UserError(f"prompts.{name}: {error}") from error


prompts_for = functools.lru_cache(16)(Prompts)
