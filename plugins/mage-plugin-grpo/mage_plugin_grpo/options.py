"""The optimizer's options, which can be read without importing torch."""

from typing import TYPE_CHECKING, ClassVar, Literal

import attrs
from attrs.validators import ge, gt, lt, optional

from mage_core import Learner

if TYPE_CHECKING:
    from mage_core.policy import Policy


@attrs.frozen
class Grpo:
    """The clipped surrogate, with each turn's advantage on all its tokens."""

    tuning: ClassVar[tuple[str, ...]] = ("pack_tokens", "offload", "max_logprob_gap")

    learning_rate: float = attrs.field(default=2e-5, validator=ge(0))
    """AdamW's."""
    schedule: Literal["constant", "linear"] = "constant"
    """`linear` lowers the rate to 0 over the run."""
    warmup: int = attrs.field(default=0, validator=ge(0))
    """Steps over which the rate rises. Adam's first ones otherwise move every weight in full."""
    momentum: float = attrs.field(default=0.9, validator=[ge(0), lt(1)])
    """AdamW's first beta."""
    weight_decay: float = attrs.field(default=0.01, validator=ge(0))
    """AdamW's."""
    clip: float = attrs.field(default=0.2, validator=gt(0))
    """How far from 1 a token's ratio may be and still count."""
    dual_clip: float = attrs.field(default=3.0, validator=gt(1))
    """The most that a ratio counts for under a negative advantage."""
    entropy_bonus: float = attrs.field(default=0.001, validator=ge(0))
    """Scale it with the rewards, since advantages are not scaled by default."""
    final_entropy_bonus: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Moves the bonus to this value over the run, to explore first and to commit later."""
    barrier: float = attrs.field(default=0.0, validator=ge(0))
    """A pull towards even odds among listed choices. Unlike entropy, it revives abandoned ones."""
    final_barrier: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Moves the barrier's weight to this value over the run."""
    kl: float = attrs.field(default=0.0, validator=ge(0))
    """Weight of the divergence from the starting model. Without LoRA, a copy of that is kept."""
    gradient_clip: float = attrs.field(default=1.0, validator=gt(0))
    """Of the whole gradient's norm."""
    minibatch: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Turns for each change of the weights. By default, all of a step's."""
    epochs: int = attrs.field(default=1, validator=ge(1))
    """Passes over each step's turns."""
    pack_tokens: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """Tokens in one forward pass: 16,384 on a GPU, and on a CPU 768, or more over frozen layers."""
    max_logprob_gap: float = attrs.field(default=0.5, validator=gt(0))
    """Training stops if the engine's log-probabilities are further than this off, on average."""
    offload: bool | None = None
    """Keeps Adam's moments off the GPU. By default, when they would crowd it."""

    @property
    def skips_neutral_turns(self) -> bool:
        """Whether a turn with no advantage adds nothing to the loss."""
        pulls = (self.entropy_bonus, self.final_entropy_bonus, self.barrier, self.final_barrier)
        return not (any(pulls) or self.kl)

    def rate(self, step: int, steps: int) -> float:
        left = 1 - (step - 1) / steps if self.schedule == "linear" else 1
        return self.learning_rate * left * min(1, step / (self.warmup + 1))

    def bonus(self, step: int, steps: int) -> float:
        return _moved(self.entropy_bonus, self.final_entropy_bonus, step, steps)

    def barrier_weight(self, step: int, steps: int) -> float:
        return _moved(self.barrier, self.final_barrier, step, steps)

    def start(self, policy: "Policy") -> Learner:
        from mage_plugin_grpo.learner import GrpoLearner

        return GrpoLearner(self, policy)


def _moved(first: float, last: float | None, step: int, steps: int) -> float:
    return first if last is None else first + (last - first) * (step - 1) / max(1, steps - 1)
