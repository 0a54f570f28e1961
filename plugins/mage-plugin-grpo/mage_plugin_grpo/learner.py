"""The update."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from mage_core import Lesson, TrainingError, out_of_memory
from mage_core.policy import (
    Pack,
    Policy,
    barriers_from,
    clipped_surrogate,
    hidden_states,
    kl_estimate,
    score,
    scores_from,
)
from mage_plugin_grpo.adam import Adam
from mage_plugin_grpo.minibatches import Minibatch, minibatches
from mage_plugin_grpo.options import Grpo

__all__ = ["GrpoLearner", "Minibatch"]

PACK_TOKENS = {"cpu": 768, "cuda": 16384}
MAX_IMPORTANCE_WEIGHT = 2.0


def _pack_tokens(policy: Policy) -> int:
    """The floor keeps no activations, which leaves room for more tokens."""
    trained = 1 - policy.floor.height / (len(policy.layers) or 1)
    return round(PACK_TOKENS[policy.device.type] / max(trained, 1 / 4))


class GrpoLearner:
    """Another optimizer on the same surrogate overrides `prepare`, `advantages` and `terms`."""

    metrics: ClassVar[tuple[str, ...]] = ("loss", "entropy", "kl", "clipped", "logprob_gap")

    def __init__(self, options: Grpo, policy: Policy, further: Sequence[nn.Parameter] = ()) -> None:
        self.policy = policy
        self._options = options
        self._pack_tokens = options.pack_tokens or _pack_tokens(policy)
        self._old: dict[Pack, Tensor] = {}
        self._starting: dict[Pack, Tensor] = {}
        with out_of_memory("for the optimizer. Set optimizer.offload=true, or use model.lora."):
            self._reference = policy.snapshot() if options.kl and not policy.has_adapters else None
            self._adam = Adam([*policy.trainable(), *further], options, policy.team)

    def update(self, lesson: Lesson) -> dict[str, float]:
        options, team = self._options, self.policy.team
        budget = self._pack_tokens if self.policy.shares_prefixes else 0
        cuts = minibatches(lesson, options.minibatch, budget, team, options.skips_neutral_turns)
        advice = f"Lower optimizer.pack_tokens from {self._pack_tokens}, or set optimizer.offload."
        with out_of_memory(f"in the update. {advice}"):
            self._old = {}
            with torch.no_grad():
                self.prepare(lesson, cuts)
            schedule = cuts * options.epochs
            steps = [self._descend(cut, lesson, not n) for n, cut in enumerate(schedule)]

        names = (*self.metrics, "gradient_norm")
        computed = sum(len(pack.tree.tokens) for cut in cuts for pack in cut.packs)
        return {name: sum(step[name] for step in steps) / max(1, len(steps)) for name in names} | {
            "logprob_gap": steps[0]["logprob_gap"] if steps else 0.0,
            "learning_rate": options.rate(lesson.step, lesson.steps),
            "tokens_computed": options.epochs * sum(team.gather(computed)),
        }

    def state_dict(self) -> dict[str, Any]:
        return self._adam.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state)

    def prepare(self, lesson: Lesson, cuts: Sequence[Minibatch]) -> None:
        """Notes the old log-probabilities. The first minibatch meets the old weights anyway."""
        if lesson.exact:
            self._old = {pack: self._sampled(pack) for cut in cuts[1:] for pack in cut.packs}
            return
        for pack, hidden in self.passes(cuts[1:]):
            self.note_old(pack, hidden, lesson)

    def passes(self, cuts: Sequence[Minibatch]) -> Iterator[tuple[Pack, Tensor]]:
        for cut in cuts:
            yield from ((pack, hidden_states(self.policy, pack)) for pack in cut.packs)
            for filler in cut.fillers:
                hidden_states(self.policy, filler)

    def note_old(self, pack: Pack, hidden: Tensor, lesson: Lesson) -> None:
        self._old[pack] = scores_from(self.policy, pack, hidden, lesson.temperature).logprobs

    def advantages(self, pack: Pack) -> list[float]:
        return [turn.advantage for turn in pack.turns]

    def rates(self, lesson: Lesson) -> list[float]:
        return [self._options.rate(lesson.step, lesson.steps)] * len(self.policy.trainable())

    def terms(
        self, pack: Pack, hidden: Tensor, lesson: Lesson, cut: Minibatch
    ) -> dict[str, Tensor]:
        """The pack's part of the minibatch's mean loss, and of the other metrics."""
        options, policy = self._options, self.policy
        logprobs, entropies = scores_from(policy, pack, hidden, lesson.temperature)
        before, sampled = self._old.setdefault(pack, logprobs.detach()), self._sampled(pack)
        each = zip(pack.turns, self.advantages(pack), strict=True)
        advantages = policy.tensor([float(a) for turn, a in each for _ in turn.response.unforced])

        surrogate = clipped_surrogate(logprobs, before, advantages, options.clip, options.dual_clip)
        importance = (before - sampled).exp().clamp(max=MAX_IMPORTANCE_WEIGHT)
        kl = kl_estimate(logprobs, self._starting[pack]) if options.kl else torch.zeros_like(before)
        bonus = options.bonus(lesson.step, lesson.steps)
        loss = importance * surrogate - bonus * entropies + options.kl * kl
        if weight := options.barrier_weight(lesson.step, lesson.steps):
            loss = loss + weight * barriers_from(policy, pack, hidden, lesson.temperature)
        by_token = {
            "loss": loss,
            "entropy": entropies,
            "kl": kl,
            "clipped": (logprobs - before).expm1().abs() > options.clip,
            "logprob_gap": (before - sampled).abs(),
        }
        return {name: values.sum() / cut.tokens for name, values in by_token.items()}

    def _descend(self, cut: Minibatch, lesson: Lesson, first: bool) -> dict[str, float]:
        """One change of the weights, on the mean loss over the minibatch's unforced tokens."""
        policy, team = self.policy, self.policy.team
        sums = torch.zeros(len(self.metrics), device=policy.device)
        self._adam.clear()
        for pack in (*cut.packs, *cut.fillers):
            if self._options.kl:
                self._starting = {pack: self._reference_logprobs(pack, lesson)}
            recompute = policy.device.type == "cuda" or len(pack.tree.tokens) > self._pack_tokens
            hidden = hidden_states(policy, pack, recompute)
            if pack in cut.fillers:
                (hidden.sum() * 0).backward()
                continue
            terms = self.terms(pack, hidden, lesson, cut)
            # The ranks' gradients are averaged, and their parts of the loss are to be added.
            (terms["loss"] * team.size).backward()
            sums += torch.stack([terms[name].detach() for name in self.metrics])
        team.add_up(sums)
        norm = self._adam.gradient_norm()
        metrics = dict(zip(self.metrics, sums.tolist(), strict=True))

        if not (norm.isfinite() and sums.isfinite().all()):
            raise TrainingError("the loss or its gradient is not finite, so it was not applied")
        if first and metrics["logprob_gap"] > self._options.max_logprob_gap:
            raise TrainingError(
                f"the engine's log-probabilities are {metrics['logprob_gap']:.2f} from the "
                "trainer's on average, so it isn't sampling the policy that is being trained"
            )
        self._adam.step(self.rates(lesson), norm)
        self._adam.clear()
        return metrics | {"gradient_norm": float(norm)}

    @torch.no_grad()
    def _reference_logprobs(self, pack: Pack, lesson: Lesson) -> Tensor:
        if self._reference:
            return score(self._reference, pack, lesson.temperature).logprobs
        with self.policy.without_adapters():
            return score(self.policy, pack, lesson.temperature).logprobs

    def _sampled(self, pack: Pack) -> Tensor:
        responses = (turn.response for turn in pack.turns)
        return self.policy.tensor([r.logprobs[place] for r in responses for place in r.unforced])
