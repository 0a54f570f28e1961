"""The optimizer's options, which can be read without importing torch."""

from typing import TYPE_CHECKING

import attrs
from attrs.validators import ge, gt, le

from mage_core import Learner
from mage_plugin_grpo import Grpo

if TYPE_CHECKING:
    from mage_core.policy import Policy


@attrs.frozen
class Ppo(Grpo):
    """The clipped surrogate, with advantages from a learned value of each turn."""

    gae_lambda: float = attrs.field(default=0.95, validator=[ge(0), le(1)])
    """1 takes whole returns, and 0 trusts the next turn's value."""
    value_weight: float = attrs.field(default=0.5, validator=ge(0))
    """Of the value loss, whose gradient reaches the model too."""
    value_clip: float = attrs.field(default=0.5, validator=gt(0))
    """How far a value may move in one step and still be rewarded for it."""
    value_learning_rate: float = attrs.field(default=0.05, validator=ge(0))
    """Of the value head. It is about the most that one update moves a value."""

    @property
    def skips_neutral_turns(self) -> bool:
        return False

    def start(self, policy: "Policy") -> Learner:
        from mage_plugin_ppo.learner import PpoLearner

        return PpoLearner(self, policy)
