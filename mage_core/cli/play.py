"""A person or a program plays one attempt, through standard input and output."""

import json
import sys

from mage_core.cli.terminal import printable
from mage_core.config.schema import Config
from mage_core.game import Observation
from mage_core.protocols import Setting
from mage_core.rollout.attempt import Attempt, Rival
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.seeds import Seeds


class Session:
    def __init__(self, config: Config, task: str | None, as_json: bool) -> None:
        self._engines = EnginePool(config.engine, config.model)
        self._as_json = as_json
        tasks = config.eval.split if task is None else [task]
        rollouts = Rollouts(config, self._engines, tasks, 1, config.eval.sampling)
        self._environment = rollouts.stage.environment
        (self._assignment,) = rollouts.assign(Seeds((config.seed, "play")), groups=1)

    async def run(self) -> None:
        assignment, rival = self._assignment, None
        if assignment.opponent:
            setting = Setting(self._environment, assignment.shared.rng("habit"), self._engines)
            rival = await Rival.start(assignment.opponent, setting, assignment.own)
        attempt = await Attempt.start(
            self._environment, assignment.tasks[0], assignment.shared, rival
        )
        if not self._as_json:
            briefing = f"{self._environment.rules}\n{attempt.observation.goal}".strip()
            print(printable(briefing), end="\n\n")
        self._show(attempt.observation)
        while not attempt.observation.done and (line := sys.stdin.readline()):
            await attempt.step(line.removeprefix("\ufeff").strip())
            self._show(attempt.observation)

    def _show(self, seen: Observation) -> None:
        if self._as_json:
            shown = {"observation": seen.text, "actions": seen.actions, "reward": seen.reward}
            print(json.dumps(shown | {"done": seen.done, "success": seen.success}), flush=True)
            return
        lines = [seen.shown]
        if seen.reward or seen.done:
            lines.append(f"Reward: {seen.reward:g}")
        if seen.done:
            lines.append("Success.\n" if seen.success else "No success.\n")
        else:
            lines += [f"Actions: {seen.form or ' | '.join(seen.actions or ['any text'])}", "> "]
        print(printable("\n".join(lines)), end="", flush=True)
