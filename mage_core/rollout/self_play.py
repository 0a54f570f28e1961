"""Opponents that are frozen models, prompted just as the agent is."""

import random
from pathlib import Path
from typing import cast

import attrs
from attrs.validators import ge, gt

from mage_core.config.schema import Config
from mage_core.game import GameView, Observation
from mage_core.generation import Sampling
from mage_core.protocols import Player, Setting
from mage_core.rollout.answers import as_listed
from mage_core.rollout.engines import Local
from mage_core.rollout.mind import Mind, Stage
from mage_core.rollout.prompts import prompts_for
from mage_core.rollout.reflectors import Nothing
from mage_core.seeds import Seeds


@attrs.frozen
class Frozen:
    """A model that plays, reflects and remembers as the agent does, and is never trained."""

    path: Path | None = None
    """A model's folder, such as a checkpoint's `model/`. By default, the run's starting model."""
    temperature: float = attrs.field(default=1.0, validator=gt(0))
    """Of its sampling."""

    def start(self, setting: Setting) -> Player:
        config = cast(Config, setting.config)
        model = config.model.starting()
        model = attrs.evolve(model, path=str(self.path or model.path))
        generator = setting.engine(Local(), model)
        prompts = prompts_for(config.prompts, config.rollout, setting.environment.rules)
        sampling = Sampling(self.temperature)
        stage = Stage(config, setting.environment, prompts, lambda *_, **__: generator, sampling)
        if stage.archive:
            # The archive is the agent's own.
            stage = attrs.evolve(stage, config=attrs.evolve(config, reflector=Nothing()))
        return _Playing(stage)


@attrs.frozen
class PastSelf:
    """The agent's own earlier weights. Each copy is an opponent with a label of its own."""

    every: int = attrs.field(default=10, validator=ge(1))
    """Steps between copies."""
    keep: int = attrs.field(default=3, validator=ge(1))
    """The number of latest copies that share this entry's weight."""
    temperature: float = attrs.field(default=1.0, validator=gt(0))
    """Of its sampling."""

    def steps(self, done: int) -> range:
        """The steps whose copies play once so many are done. 0 is the starting model."""
        return range(0, done + 1, self.every)[-self.keep :]

    def start(self, setting: Setting) -> Player:
        """Outside training, the starting model is the yardstick."""
        return Frozen(None, self.temperature).start(setting)


class _Playing:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._mind: Mind | None = None

    async def act(self, view: GameView, rng: random.Random) -> str:
        seen = Observation(view.text, view.actions)
        mind = self._mind
        if mind is None:
            mind = self._mind = Mind(self._stage, Seeds((rng.getrandbits(63),)))
            await mind.begin(seen)
        for end in view.earlier[mind.attempt :]:
            last = Observation(end.text, (), done=True, success=end.reward > 0, remarks=end.remarks)
            await mind.reflect(last, end.reward, final=False)
            mind.attempt += 1
            await mind.begin(seen)
        action = as_listed((await mind.act(seen))[1], view.actions)
        # A forfeit would hand the agent wins that it didn't earn.
        return action if not view.actions or action in view.actions else rng.choice(view.actions)
