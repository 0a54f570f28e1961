"""The training step, and the state that it changes."""

import json
import time
from pathlib import Path
from typing import Any

from mage_core.config.methods import TRAINED
from mage_core.config.schema import Config
from mage_core.errors import UserError
from mage_core.generation import Sampling
from mage_core.protocols import Lesson, Optimizer
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.seeds import Seeds
from mage_core.stateful import stateful_parts
from mage_core.training.metrics import measure
from mage_core.trajectory import MetaEpisode


class Trainer:
    """Making one checks the config, and only then loads the model."""

    def __init__(self, config: Config, engines: EnginePool) -> None:
        optimizer = _optimizer(config)
        sampling = Sampling(config.rollout.temperature)
        self.steps_done = 0
        self._config = config
        self._engines = engines
        self._rollouts = Rollouts(config, engines, "train", config.episodes.attempts, sampling)
        self._policy = engines.model.policy
        self._learner = optimizer.start(self._policy)
        self._stateful = stateful_parts(config)

    def step(self) -> tuple[list[MetaEpisode], dict[str, Any]]:
        config, train = self._config, self._config.train
        seeds = Seeds((config.seed, "train", self.steps_done + 1))
        started = time.perf_counter()

        groups = self._rollouts.assign(seeds, train.groups, train.group_size, train.mix_opponents)
        episodes = [episode for episode in self._rollouts.collect(groups) if not episode.failure]
        self._engines.release()
        rollout_seconds = time.perf_counter() - started
        credited = config.normalizer.normalize([config.shaper.shape(e) for e in episodes])
        metrics = self._learner.update(self._lesson(credited, seeds))
        self._engines.sync()
        for part in self._stateful.values():
            part.absorb(credited)

        self.steps_done += 1
        return credited, {
            "step": self.steps_done,
            "seconds": time.perf_counter() - started,
            "rollout_seconds": rollout_seconds,
            **metrics,
            "failed": len(groups) - len(episodes),
            **measure(credited, config.normalizer, config.episodes.attempts),
        }

    def save(self, folder: Path) -> None:
        import torch

        self._policy.save(folder / "model")
        torch.save(self._learner.state_dict(), folder / "optimizer.pt")
        parts = {name: part.state_dict() for name, part in self._stateful.items()}
        (folder / "state.json").write_text(json.dumps({"step": self.steps_done, "parts": parts}))

    def load(self, folder: Path) -> None:
        import torch

        self._policy.load_weights(folder / "model")
        saved = torch.load(folder / "optimizer.pt", map_location="cpu", weights_only=True)
        self._learner.load_state_dict(saved)
        state = json.loads((folder / "state.json").read_text())
        self.steps_done = state["step"]
        for name, part in self._stateful.items():
            part.load_state_dict(state["parts"][name])
        self._engines.sync()

    def _lesson(self, episodes: list[MetaEpisode], seeds: Seeds) -> Lesson:
        config = self._config
        return Lesson(
            episodes,
            step=self.steps_done + 1,
            steps=config.train.steps,
            temperature=config.rollout.temperature,
            exact=config.engine.exact,
            rng=seeds.rng("minibatches"),
        )


def _optimizer(config: Config) -> Optimizer:
    if config.method not in TRAINED:
        raise UserError(f"the method {config.method} trains nothing. Use `mage eval` for it.")
    if not config.engine.trains:
        raise UserError("this engine doesn't sample the policy, so it serves only `mage eval`")
    if config.optimizer is None:
        raise UserError("the config names no optimizer. Install plugins/mage-plugin-grpo.")
    return config.optimizer
