"""The update."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import attrs
import torch
from torch import Tensor

from mage_core import Lesson, TrainingError, Turn
from mage_core.policy import (
    Pack,
    Policy,
    clipped_surrogate,
    in_tree_order,
    kl_estimate,
    packs,
    score,
)
from mage_plugin_grpo.options import Grpo

PACK_TOKENS = {"cpu": 768, "cuda": 16384}
MAX_IMPORTANCE_WEIGHT = 2.0


class GrpoLearner:
    def __init__(self, options: Grpo, policy: Policy) -> None:
        self._options = options
        self._policy = policy
        self._pack_tokens = options.pack_tokens or PACK_TOKENS[policy.device.type]
        self._reference = None
        if options.kl:
            frozen = copy.deepcopy(policy.model).requires_grad_(False)
            self._reference = attrs.evolve(policy, model=frozen)
        self._adam = torch.optim.AdamW(
            policy.trainable(),
            lr=options.learning_rate,
            betas=(options.momentum, 0.999),
            weight_decay=options.weight_decay,
            fused=True,
        )

    def update(self, lesson: Lesson) -> dict[str, float]:
        options = self._options
        rate = self._adam.param_groups[0]["lr"] = options.rate(lesson.step, lesson.steps)
        minibatches = self._minibatches(lesson)
        everything = [pack for minibatch in minibatches for pack in minibatch]

        # The first minibatch meets the weights that were sampled, and is its own baseline.
        old: dict[Pack, Tensor] = {}
        for pack in everything[len(minibatches[0]) :] if minibatches else ():
            old[pack] = self._sampled(pack) if lesson.exact else self._rescored(pack, lesson)
        schedule = minibatches * options.epochs
        steps = [self._descend(minibatch, old, lesson) for minibatch in schedule]

        metrics = {
            key: sum(step[key] for step in steps) / max(1, len(steps))
            for key in ("loss", "entropy", "kl", "clipped", "gradient_norm")
        }
        return metrics | {
            "logprob_gap": steps[0]["logprob_gap"] if steps else 0.0,
            "learning_rate": rate,
            "tokens_computed": options.epochs * sum(len(pack.tree.tokens) for pack in everything),
        }

    def state_dict(self) -> dict[str, Any]:
        return self._adam.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state)

    def _minibatches(self, lesson: Lesson) -> list[list[Pack]]:
        turns = in_tree_order(turn for episode in lesson.episodes for turn in episode.turns)
        count = -(-len(turns) // (self._options.minibatch or len(turns) or 1))
        # Even cuts, so that no few leftover turns get a whole step of their own.
        cuts = [
            turns[n * len(turns) // count : (n + 1) * len(turns) // count] for n in range(count)
        ]
        lesson.rng.shuffle(cuts)
        budget = self._pack_tokens if self._policy.shares_prefixes else 0
        return [list(packs(cut, budget)) for cut in cuts]

    def _descend(
        self, minibatch: Sequence[Pack], old: dict[Pack, Tensor], lesson: Lesson
    ) -> dict[str, float]:
        """One change of the weights, on the mean loss over the minibatch's unforced tokens."""
        fresh = minibatch[0] not in old
        count = sum(len(turn.response.unforced) for pack in minibatch for turn in pack.turns)
        sums: dict[str, Tensor | float] = defaultdict(float)
        self._adam.zero_grad()
        for pack in minibatch:
            terms = self._terms(pack, old, lesson)
            (terms["loss"].sum() / count).backward()
            for key, values in terms.items():
                sums[key] += values.detach().sum() / count
        norm = torch.nn.utils.clip_grad_norm_(self._policy.trainable(), self._options.gradient_clip)
        metrics = {key: float(value) for key, value in sums.items()}

        if not norm.isfinite():
            raise TrainingError("the gradient is not finite, so it was not applied")
        if fresh and metrics["logprob_gap"] > self._options.max_logprob_gap:
            raise TrainingError(
                f"the engine's log-probabilities are {metrics['logprob_gap']:.2f} from the "
                "trainer's on average, so it isn't sampling the policy that is being trained"
            )
        self._adam.step()
        self._adam.zero_grad()
        return metrics | {"gradient_norm": float(norm)}

    def _terms(self, pack: Pack, old: dict[Pack, Tensor], lesson: Lesson) -> dict[str, Tensor]:
        """The loss and its companions, each of shape [unforced tokens]."""
        options, policy = self._options, self._policy
        kl = torch.zeros(1)
        if self._reference:
            with torch.no_grad():
                reference = score(self._reference, pack, lesson.temperature).logprobs
        recompute = policy.device.type == "cuda" or len(pack.tree.tokens) > self._pack_tokens
        logprobs, entropies = score(policy, pack, lesson.temperature, recompute)
        before, sampled = old.setdefault(pack, logprobs.detach()), self._sampled(pack)
        advantages = policy.tensor([t.advantage for t in pack.turns for _ in t.response.unforced])

        surrogate = clipped_surrogate(logprobs, before, advantages, options.clip, options.dual_clip)
        importance = (before - sampled).exp().clamp(max=MAX_IMPORTANCE_WEIGHT)
        loss = importance * surrogate - options.entropy_bonus * entropies
        if self._reference:
            kl = kl_estimate(logprobs, reference)
            loss = loss + options.kl * kl
        return {
            "loss": loss,
            "entropy": entropies,
            "kl": kl,
            "clipped": (logprobs - before).expm1().abs() > options.clip,
            "logprob_gap": (before - sampled).abs(),
        }

    def _sampled(self, pack: Pack) -> Tensor:
        return self._policy.tensor([p for turn in pack.turns for p in _logprobs(turn)])

    @torch.no_grad()
    def _rescored(self, pack: Pack, lesson: Lesson) -> Tensor:
        return score(self._policy, pack, lesson.temperature).logprobs


def _logprobs(turn: Turn) -> list[float]:
    return [turn.response.logprobs[place] for place in turn.response.unforced]
