"""Shapers turn a meta-episode's rewards into scores and returns."""

from collections import defaultdict
from collections.abc import Mapping

import attrs
from attrs.validators import ge, le

from mage_core.trajectory import MetaEpisode

DISCOUNT = [ge(0.0), le(1.0)]


@attrs.frozen
class Differential:
    """Pays each attempt what it gained over the one before (MAGE)."""

    step_discount: float = attrs.field(default=0.95, validator=DISCOUNT)
    """From one turn to the next, inside an attempt."""
    attempt_discount: float = attrs.field(default=0.6, validator=DISCOUNT)
    """From one attempt to the next."""

    def shape(self, episode: MetaEpisode) -> MetaEpisode:
        totals = _totals(episode)
        before = [0.0, *totals.values()]
        gains = {attempt: totals[attempt] - before[n] for n, attempt in enumerate(totals)}
        return _shaped(episode, gains, gains, self.step_discount, self.attempt_discount)


@attrs.frozen
class Cumulative:
    """Pays the environment's rewards, and lets later attempts count for earlier ones (LaMer)."""

    step_discount: float = attrs.field(default=0.95, validator=DISCOUNT)
    """From one turn to the next, inside an attempt."""
    attempt_discount: float = attrs.field(default=0.6, validator=DISCOUNT)
    """From one attempt to the next."""

    def shape(self, episode: MetaEpisode) -> MetaEpisode:
        return _shaped(episode, _totals(episode), None, self.step_discount, self.attempt_discount)


@attrs.frozen
class Single:
    """Pays the environment's rewards, with no credit across attempts."""

    step_discount: float = attrs.field(default=0.95, validator=DISCOUNT)
    """From one turn to the next, inside an attempt."""

    def shape(self, episode: MetaEpisode) -> MetaEpisode:
        return _shaped(episode, _totals(episode), None, self.step_discount, 0.0)


@attrs.frozen
class Final:
    """Pays only the last attempt's reward, to every attempt."""

    step_discount: float = attrs.field(default=0.95, validator=DISCOUNT)
    """From one turn to the next, inside an attempt."""

    def shape(self, episode: MetaEpisode) -> MetaEpisode:
        totals = _totals(episode)
        last = max(totals, default=0)
        scores = dict.fromkeys(totals, totals[last])
        return _shaped(episode, scores, {last: totals[last]}, self.step_discount, 1.0)


def _totals(episode: MetaEpisode) -> dict[int, float]:
    totals: dict[int, float] = defaultdict(float)
    for turn in episode.turns:
        if turn.kind == "play":
            totals[turn.attempt] += turn.reward
    return totals


def _shaped(
    episode: MetaEpisode,
    scores: Mapping[int, float],
    payouts: Mapping[int, float] | None,
    step_discount: float,
    attempt_discount: float,
) -> MetaEpisode:
    """Runs the returns backwards. `payouts` replace the rewards, on each attempt's last turn."""
    turns = []
    return_, later_attempt = 0.0, None
    for turn in reversed(episode.turns):
        score, reward, discount = 0.0, 0.0, 1.0
        if turn.kind == "play":
            ends_attempt, later_attempt = turn.attempt != later_attempt, turn.attempt
            score = scores[turn.attempt]
            discount = attempt_discount if ends_attempt else step_discount
            if payouts is None:
                reward = turn.reward
            elif ends_attempt:
                reward = payouts.get(turn.attempt, 0.0)
        return_ = reward + discount * return_
        turns.append(
            attrs.evolve(
                turn, score=score, shaped_reward=reward, discount=discount, return_=return_
            )
        )
    return attrs.evolve(episode, turns=tuple(reversed(turns)))
