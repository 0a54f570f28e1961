"""One episode of a Gymnasium-style environment."""

import weakref
from collections.abc import Mapping
from typing import Any

import attrs

from mage_core import Observation, UserError

ACTIONS = ("actions", "legal_actions", "admissible_commands")
SUCCESS = ("success", "is_success", "won")
REFUSAL = "That is not a legal action.\n"


class Session:
    def __init__(self, environment: Any, seed: int, judges: bool) -> None:
        self._environment = environment
        self._judges = judges
        # An attempt that runs out of turns is dropped without a word.
        self.close = weakref.finalize(self, getattr(environment, "close", int))
        started = environment.reset(seed=seed)
        if not isinstance(started, tuple) or len(started) != 2:
            raise UserError("environment: `reset(seed=...)` must return an observation and `info`")
        self._take(*started)

    def observe(self) -> Observation:
        if not self._refused:
            return self._seen
        return attrs.evolve(self._seen, text=REFUSAL + self._seen.text, reward=0.0, invalid=True)

    def step(self, action: str) -> None:
        self._refused = True
        if self._listed is not None and action not in self._listed:
            return
        try:
            stepped = self._environment.step(self._listed[action] if self._listed else action)
        except ValueError:
            if self._listed:
                raise
            return  # Where nothing is listed, this is how an environment refuses.
        if len(stepped) != 5:
            raise UserError("environment: `step` must return Gymnasium's five values")
        seen, reward, terminated, truncated, info = stepped
        self._take(seen, info, float(reward), bool(terminated), bool(truncated))

    def _take(
        self,
        seen: Any,
        info: Mapping[str, Any],
        reward: float = 0.0,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        text = seen if isinstance(seen, str) else self._rendered()
        listed = next((info[key] for key in ACTIONS if key in info), self._numbered())
        self._listed = None if listed is None else {" ".join(str(a).split()): a for a in listed}
        judged = (terminated and reward > 0) if self._judges else None
        success = next((bool(info[key]) for key in SUCCESS if key in info), judged)
        actions = None if self._listed is None else tuple(self._listed)
        done, invalid = terminated or truncated, bool(info.get("invalid"))
        self._seen = Observation(text, actions, text, reward, done, success, invalid=invalid)
        self._refused = False

    def _rendered(self) -> str:
        drawn = getattr(self._environment, "render_mode", None) == "ansi"
        if not drawn:
            raise UserError("environment: it must observe text, or have the render_mode `ansi`")
        return str(self._environment.render()).strip()

    def _numbered(self) -> range | None:
        """The actions of a `Discrete` space."""
        space: Any = getattr(self._environment, "action_space", None)
        return (
            range(space.start, space.start + space.n)
            if hasattr(space, "start") and hasattr(space, "n")
            else None
        )
