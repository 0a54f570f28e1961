"""MAGE trains language-model agents to adapt. Scripts and plugins import from here."""

import importlib
from typing import TYPE_CHECKING, Any

from mage_core.config.layers import load_config
from mage_core.config.schema import Config
from mage_core.errors import TrainingError, UserError, out_of_memory
from mage_core.evaluation.results import Evaluation
from mage_core.game import GameView, Observation, numbered_tasks, task_number
from mage_core.generation import Request, Response, Sampling
from mage_core.hookspecs import hookimpl
from mage_core.logs import log
from mage_core.model import Model, ModelOptions
from mage_core.protocols import (
    Chances,
    Engine,
    Environment,
    Game,
    Generator,
    Learner,
    Lesson,
    Normalizer,
    Opponent,
    Optimizer,
    Player,
    Reflector,
    Review,
    Sampler,
    Setting,
    Shaper,
    Tracker,
    Tracking,
)
from mage_core.rollout.answers import as_listed, tagged
from mage_core.rollout.engines import Local as LocalEngine
from mage_core.team import Team
from mage_core.trajectory import Entry, MetaEpisode, Turn

if TYPE_CHECKING:
    from mage_core.ablation.ablate import Ablation, ablate
    from mage_core.agent import Agent
    from mage_core.evaluation.evaluate import evaluate
    from mage_core.report.page import write_report
    from mage_core.training.train import TrainedRun, train

__all__ = [
    "Ablation",
    "Agent",
    "Chances",
    "Config",
    "Engine",
    "Entry",
    "Environment",
    "Evaluation",
    "Game",
    "GameView",
    "Generator",
    "Learner",
    "Lesson",
    "LocalEngine",
    "MetaEpisode",
    "Model",
    "ModelOptions",
    "Normalizer",
    "Observation",
    "Opponent",
    "Optimizer",
    "Player",
    "Reflector",
    "Request",
    "Response",
    "Review",
    "Sampler",
    "Sampling",
    "Setting",
    "Shaper",
    "Team",
    "Tracker",
    "Tracking",
    "TrainedRun",
    "TrainingError",
    "Turn",
    "UserError",
    "ablate",
    "as_listed",
    "evaluate",
    "hookimpl",
    "load_config",
    "log",
    "numbered_tasks",
    "out_of_memory",
    "tagged",
    "task_number",
    "train",
    "write_report",
]

# Imported on first use, so that quick commands stay quick.
_LATE = {
    "Ablation": "ablation.ablate",
    "ablate": "ablation.ablate",
    "Agent": "agent",
    "evaluate": "evaluation.evaluate",
    "write_report": "report.page",
    "TrainedRun": "training.train",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'mage_core' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mage_core.{_LATE[name]}"), name)
