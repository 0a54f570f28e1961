"""A person or a program plays one attempt, through standard input and output."""

import json
import sys

from mage_core.cli.terminal import printable
from mage_core.config.schema import Config
from mage_core.game import Observation
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.rollout.table import Table
from mage_core.seeds import Seeds


class Session:
    def __init__(self, config: Config, task: str | None, as_json: bool) -> None:
        self._engines = EnginePool.frozen(config)
        self._config = config
        self._as_json = as_json
        tasks = config.eval.split if task is None else [task]
        rollouts = Rollouts(config, self._engines, tasks, 1, config.eval.sampling)
        self._environment = rollouts.stage.environment
        (self._assignment,) = rollouts.assign(Seeds((config.seed, "play")), groups=1)

    async def run(self) -> None:
        table = Table(self._config, self._engines, self._assignment)
        seen = await table.start(0)
        if not self._as_json:
            print(printable(f"{self._environment.rules}\n{seen.goal}".strip()), end="\n\n")
        self._show(seen)
        while not seen.done and (line := sys.stdin.readline()):
            seen = await table.step(line.removeprefix("\ufeff").strip())
            self._show(seen)

    def _show(self, seen: Observation) -> None:
        if self._as_json:
            shown = {"observation": seen.text, "actions": seen.actions, "reward": seen.reward}
            print(json.dumps(shown | {"done": seen.done, "success": seen.success}), flush=True)
            return
        lines = [seen.shown]
        if seen.reward or seen.done:
            lines.append(f"Reward: {seen.reward:g}")
        if seen.done:
            lines.append({True: "Success.\n", False: "No success.\n", None: ""}[seen.success])
        else:
            lines += [f"Actions: {seen.form or ' | '.join(seen.actions or ['any text'])}", "> "]
        print(printable("\n".join(lines)), end="", flush=True)
