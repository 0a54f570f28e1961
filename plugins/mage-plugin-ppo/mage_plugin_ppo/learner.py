"""The update: grpo's, with a value head."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mage_core import Lesson
from mage_core.policy import Pack, Policy
from mage_plugin_grpo.learner import GrpoLearner, Minibatch
from mage_plugin_ppo.estimates import Estimate, estimates
from mage_plugin_ppo.options import Ppo


class PpoLearner(GrpoLearner):
    metrics = (*GrpoLearner.metrics, "value_loss")

    def __init__(self, options: Ppo, policy: Policy) -> None:
        width = policy.model.get_output_embeddings().weight.shape[1]
        self._head = nn.Parameter(torch.zeros(width + 1, device=policy.device))
        self._ppo = options
        self._estimates: dict[int, Estimate] = {}
        super().__init__(options, policy, [self._head])

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"value_head": self._head.detach().cpu()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._head.detach().copy_(state["value_head"])

    def prepare(self, lesson: Lesson, cuts: Sequence[Minibatch]) -> None:
        """Reads every value before the weights change."""
        turns = (turn for episode in lesson.episodes for turn in episode.turns)
        numbers, own = {id(turn): number for number, turn in enumerate(turns)}, []
        for pack, hidden in self.passes(cuts):
            if pack not in cuts[0].packs:
                self.note_old(pack, hidden, lesson)
            read = zip(pack.turns, self._values(pack, hidden).tolist(), strict=True)
            own += [(numbers[id(turn)], value) for turn, value in read]
        values = dict(self.policy.team.joined(own))
        found = estimates(
            lesson.episodes,
            lambda t: values.get(numbers[id(t)]),
            self._ppo.gae_lambda,
            lesson.peers,
        )
        self._estimates = {id(turn): estimate for turn, estimate in found}

    def advantages(self, pack: Pack) -> list[float]:
        return [self._estimates[id(turn)].advantage for turn in pack.turns]

    def rates(self, lesson: Lesson) -> list[float]:
        return [*super().rates(lesson), self._ppo.value_learning_rate]

    def terms(
        self, pack: Pack, hidden: Tensor, lesson: Lesson, cut: Minibatch
    ) -> dict[str, Tensor]:
        options, terms = self._ppo, super().terms(pack, hidden, lesson, cut)
        old, target, _ = self.policy.tensor([self._estimates[id(t)] for t in pack.turns]).T
        values = self._values(pack, hidden)
        clipped = values.clamp(old - options.value_clip, old + options.value_clip)
        errors = torch.maximum((values - target).square(), (clipped - target).square())
        loss = errors.sum() / (2 * cut.turns)
        return terms | {"loss": terms["loss"] + options.value_weight * loss, "value_loss": loss}

    def _values(self, pack: Pack, hidden: Tensor) -> Tensor:
        """At each turn's last prompt token."""
        paths = zip(pack.turns, pack.tree.paths, strict=True)
        nodes = [path[len(turn.response.prompt_ids) - 1].item() for turn, path in paths]
        states = hidden.index_select(0, self.policy.tensor(nodes)).float()
        # With absolute values that add up to 1, a rate means the same for every model.
        return nn.functional.normalize(states, p=1) @ self._head[:-1] + self._head[-1]
