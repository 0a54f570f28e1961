"""The training step, and the state that it changes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mage_core import jsonl
from mage_core.config.methods import TRAINED
from mage_core.config.schema import Config
from mage_core.errors import UserError
from mage_core.folders import storage
from mage_core.generation import Sampling
from mage_core.protocols import Lesson, Optimizer
from mage_core.rollout.collect import Rollouts
from mage_core.rollout.engines import EnginePool
from mage_core.seeds import Seeds
from mage_core.stateful import stateful_parts
from mage_core.training.league import League
from mage_core.training.metrics import measure
from mage_core.trajectory import MetaEpisode


class Trainer:
    """Making one checks the config, and only then loads the model. All ranks call every method."""

    def __init__(self, config: Config, engines: EnginePool, opponents: Path) -> None:
        optimizer = _optimizer(config)
        sampling, attempts = Sampling(config.rollout.temperature), config.episodes.attempts
        self.steps_done = 0
        self.league = League(config.population, opponents)
        self._config = config
        self._engines = engines
        self._team = engines.model.team
        self._rollouts = Rollouts(
            config, engines, config.train.split, attempts, sampling, self._team
        )
        self.policy = engines.model.policy
        self._learner = optimizer.start(self.policy)
        self._exact: bool = getattr(engines(), "exact", config.engine.exact)
        self._stateful = stateful_parts(config)
        self._ahead: list[MetaEpisode] | None = None

    def play(self) -> list[MetaEpisode]:
        """The next step's meta-episodes. It changes nothing, so it may be interrupted."""
        return self._ahead or self._gathered(self._share(self.steps_done + 1, self.steps_done))

    def learn(
        self, played: list[MetaEpisode], started: float
    ) -> tuple[list[MetaEpisode], dict[str, Any]]:
        """Completes the step. Returns its meta-episodes with their credit, and its metrics."""
        config, rollout_seconds = self._config, time.perf_counter() - started

        episodes = [episode for episode in played if not episode.failure]
        credited = config.normalizer.normalize([config.shaper.shape(e) for e in episodes])
        metrics = self._update(self._lesson(credited))
        self._engines.sync()
        for part in self._stateful.values():
            part.absorb(credited)

        self.steps_done += 1
        self.league.enrol(self.policy, self.steps_done)
        self._engines.forget(self.league.retired(self.steps_done))
        return credited, {
            "step": self.steps_done,
            "seconds": time.perf_counter() - started,
            "rollout_seconds": rollout_seconds,
            **metrics,
            "failed": len(played) - len(episodes),
            **measure(credited, config.normalizer, config.episodes.attempts),
        }

    def save(self, folder: Path | None) -> None:
        """Only the first rank is given a folder."""
        import torch

        from mage_core.policy import weights

        learned = self._learner.state_dict()
        if self.policy.has_adapters:
            weights.save_adapters(self.policy.model, folder and folder / "adapter")
        self.policy.save(folder and folder / "model")
        if folder is None:
            return
        with (folder / "optimizer.pt").open("wb") as file:
            torch.save(learned, file)
        parts = {name: part.state_dict() for name, part in self._stateful.items()}
        (folder / "state.json").write_text(json.dumps({"step": self.steps_done, "parts": parts}))
        if self._ahead:
            storage.write(folder / "ahead.jsonl", "w", "".join(map(jsonl.to_line, self._ahead)))

    def load(self, folder: Path) -> None:
        import torch

        from mage_core.policy import weights

        with storage.reading(folder, Exception):
            if self.policy.has_adapters:
                weights.load_adapters(self.policy.model, folder / "adapter")
            else:
                weights.load_weights(self.policy, folder / "model")
            saved = torch.load(folder / "optimizer.pt", "cpu", weights_only=True, mmap=True)
            self._learner.load_state_dict(saved)
            state = storage.read_json(folder / "state.json")
            self.steps_done = state["step"]
            for name, part in self._stateful.items():
                part.load_state_dict(state["parts"][name])
            self._ahead = [*map(jsonl.from_record, storage.whole_lines(folder / "ahead.jsonl"))]
        self._engines.sync()

    def _share(self, step: int, done: int) -> list[MetaEpisode]:
        train, seeds = self._config.train, Seeds((self._config.seed, "train", step))
        groups = self._rollouts.assign(
            seeds, train.groups, train.group_size, train.mix_opponents, self.league.population(done)
        )
        share = self._rollouts.collect(groups)
        self._engines.release()
        return share

    def _gathered(self, share: list[MetaEpisode]) -> list[MetaEpisode]:
        episodes = self._team.joined(share)
        self._rollouts.review(episodes)
        return episodes

    def _update(self, lesson: Lesson) -> dict[str, float]:
        """With `train.overlap`, the engine meanwhile plays the next step on the old weights."""
        import torch

        def update() -> dict[str, float]:
            with torch.cuda.device_of(self.policy.tensor(0)):
                return self._learner.update(lesson)

        self._ahead = None
        if not self._config.train.overlap or lesson.step == lesson.steps:
            return update()
        with ThreadPoolExecutor(1) as thread:
            metrics = thread.submit(update)
            share = self._share(lesson.step + 1, self.steps_done)
        learned = metrics.result()
        self._ahead = self._gathered(share)
        return learned

    def _lesson(self, episodes: list[MetaEpisode]) -> Lesson:
        config, step = self._config, self.steps_done + 1
        return Lesson(
            episodes,
            step=step,
            steps=config.train.steps,
            temperature=config.rollout.temperature,
            exact=self._exact,
            rng=Seeds((config.seed, "train", step)).rng("minibatches"),
            peers=config.normalizer.peers,
        )


def _optimizer(config: Config) -> Optimizer:
    if config.method not in TRAINED:
        raise UserError(f"the method {config.method} trains nothing. Use `mage eval` for it.")
    if not config.engine.trains:
        raise UserError("this engine doesn't sample the policy, so it serves only `mage eval`")
    if config.optimizer is None:
        raise UserError("the config names no optimizer. Install plugins/mage-plugin-grpo.")
    if config.train.overlap and not getattr(config.engine, "apart", False):
        raise UserError(
            "train.overlap needs an engine with devices of its own: "
            "set engine.device for local, or engine.devices for vllm"
        )
    return config.optimizer
