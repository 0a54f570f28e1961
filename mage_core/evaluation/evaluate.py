"""Evaluates a config's model, or a run's."""

import itertools
import json
from collections.abc import Callable
from pathlib import Path

import attrs

from mage_core import jsonl
from mage_core.config import files
from mage_core.config.layers import Overrides, Resolved, Source, resolve
from mage_core.config.schema import Config
from mage_core.evaluation.results import Evaluation, Results
from mage_core.progress import Progress, silent
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.rollout.reflectors import Nothing
from mage_core.seeds import Seeds
from mage_core.training.run_folder import RunFolder, require_unused
from mage_core.trajectory import MetaEpisode


def evaluate(
    source: Source,
    overrides: Overrides = (),
    *,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Evaluates a config or a run folder. `out` gets the results and the meta-episodes."""
    run = RunFolder.find(source)
    resolved = run.resolve(overrides) if run else resolve(source, overrides)
    evaluator = Evaluator(resolved, EnginePool(resolved.config.engine, resolved.config.model))
    if out is None:
        return evaluator.evaluate(progress)
    folder = Path(out)
    require_unused(folder)
    episodes: dict[str, list[MetaEpisode]] = {}
    evaluation = evaluator.evaluate(progress, episodes.__setitem__)
    (folder / "trajectories").mkdir(parents=True)
    (folder / "config.yaml").write_text(files.dump(resolved.data), "utf-8")
    (folder / "results.json").write_text(json.dumps(attrs.asdict(evaluation), indent=2), "utf-8")
    for name, played in episodes.items():
        lines = "".join(map(jsonl.to_line, played))
        (folder / "trajectories" / f"{name}.jsonl").write_text(lines, "utf-8")
    return evaluation


class Evaluator:
    """Plays the same tasks with the same seeds whenever it is asked."""

    def __init__(self, resolved: Resolved, engines: EnginePool) -> None:
        self._engines = engines
        self._main = self._arms(resolved.config)
        self._suites = {name: self._arms(config) for name, config in resolved.suites.items()}

    def evaluate(
        self,
        progress: Progress = silent,
        keep: Callable[[str, list[MetaEpisode]], None] = lambda name, episodes: None,
    ) -> Evaluation:
        total = sum(c.eval.tasks for arms in (self._main, *self._suites.values()) for c, _ in arms)
        done = itertools.count(1)

        def results(name: str, config: Config, rollouts: Rollouts) -> Results:
            assignments = rollouts.assign(Seeds((config.seed, "eval")), config.eval.tasks)
            episodes = rollouts.collect(assignments, lambda: progress("eval", next(done), total))
            keep(name, episodes)
            return Results.of(episodes, config.eval.attempts)

        def measured(name: str, arms: list[tuple[Config, Rollouts]]) -> Evaluation:
            own = attrs.asdict(results(name, *arms[0]), recurse=False)
            return Evaluation(**own, controls={"no_memory": results(f"{name}.no_memory", *arms[1])})

        main = measured("eval", self._main)
        suites = {name: measured(f"eval.{name}", arms) for name, arms in self._suites.items()}
        # Prefixes left in a cache would change the next training step's batches and numerics.
        self._engines.release()
        return attrs.evolve(main, suites=suites)

    def _arms(self, config: Config) -> list[tuple[Config, Rollouts]]:
        """The config as it is, and then without memory."""
        options = config.eval
        return [
            (arm, Rollouts(arm, self._engines, options.split, options.attempts, options.sampling))
            for arm in (config, attrs.evolve(config, reflector=Nothing()))
        ]
