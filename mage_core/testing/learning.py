"""The promises of samplers, shapers, normalizers, engines and optimizers."""

import functools
import io
import math
import random
from collections.abc import Sequence
from typing import Any

import attrs

from mage_core.cohort import run_together
from mage_core.config.schema import Config
from mage_core.generation import Request, Response, Sampling
from mage_core.model import Model
from mage_core.protocols import Generator, Lesson
from mage_core.rollout.engines import Local
from mage_core.testing.options import check_options, require
from mage_core.testing.stage import SIDES, config_with, played
from mage_core.trajectory import MetaEpisode, Turn


def check_sampler(sampler: Any) -> None:
    weights = {"a": 1.0, "never": 0.0, "b": 3.0}
    first, second = (sampler.draw(weights, 50, random.Random(0)) for _ in range(2))
    require(first == second, "the same seed must give the same draws")
    require(len(first) == 50 and {*first} <= {"a", "b"}, "it must draw `count` weighted labels")
    check_options(sampler)


def check_shaper(shaper: Any) -> None:
    check_options(shaper)
    for episode in played(config_with()):
        shaped = shaper.shape(episode)
        require(shaped == shaper.shape(episode), "it must be a pure function")
        _check_only(("score", "shaped_reward", "discount", "return_"), [episode], [shaped])
        later = 0.0
        for turn in reversed(shaped.turns):
            later = turn.shaped_reward + turn.discount * later
            consistent = math.isclose(turn.return_, later, abs_tol=1e-9)
            require(consistent, "a return must be shaped_reward + discount * the next return")


def check_normalizer(normalizer: Any) -> None:
    check_options(normalizer)
    config = config_with()
    shaped = [config.shaper.shape(episode) for episode in played(config)]
    credited = normalizer.normalize(shaped)
    require(credited == normalizer.normalize(shaped), "it must be a pure function")
    _check_only(("advantage",), shaped, credited)
    hash(normalizer.peers(shaped[0]))
    turn = Turn(attempt=0, kind="play", score=0.1, return_=0.1)
    equals = normalizer.normalize([MetaEpisode(group="g", opponent=None, turns=(turn,))] * 7)
    require(not any(e.turns[0].advantage for e in equals), "equal rewards must give exactly 0")


def check_engine(engine: Any) -> None:
    """It is started on the model `tiny`."""
    check_options(engine)
    model = Model(config_with().model, training=engine.trains)
    generator = engine.start(model)
    responses = _answers(generator)
    generator.release()
    texts = [response.text for response in responses]
    require(texts == [r.text for r in _answers(generator)], "a seed must give the same answer")
    require(set(texts[::2]) <= set(SIDES), "without a tag, it must answer with one of the choices")
    require(generator.count_tokens("a few words") > 0, "it must count tokens")
    if engine.trains:
        require(len(set(texts[1::2])) > 1, "each seed must give an answer of its own")
        _check_logprobs(model, responses)
        for weight in model.policy.trainable():
            weight.detach().mul_(1.5)
        generator.sync()
        _check_logprobs(model, _answers(generator))


def check_optimizer(optimizer: Any) -> None:
    """It trains the model `tiny`, whose rewards for one of two actions are higher."""
    import torch

    check_options(optimizer)
    config = config_with()
    model, other = Model(config.model), Model(config.model)
    learner, twin = optimizer.start(model.policy), optimizer.start(other.policy)
    before = _chance_of_heads(model)
    metrics = learner.update(_lesson(config, model, 1))
    require(
        {"loss", "tokens_computed"} <= metrics.keys(), "it must report loss and tokens_computed"
    )
    require(_chance_of_heads(model) > before, "it must make the better action likelier")

    torch.save(learner.state_dict(), saved := io.BytesIO())
    twin.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    other.policy.model.load_state_dict(model.policy.model.state_dict())
    for each, trained in ((learner, model), (twin, other)):
        each.update(_lesson(config, trained, 2))
    same = map(torch.equal, model.policy.trainable(), other.policy.trainable())
    require(all(same), "after `load_state_dict` it must go on as if it had never stopped")


def _check_only(
    fields: Sequence[str], before: Sequence[MetaEpisode], after: Sequence[MetaEpisode]
) -> None:
    def cleared(episode: MetaEpisode) -> MetaEpisode:
        zeros: dict[str, Any] = dict.fromkeys(fields, 0)
        return attrs.evolve(episode, turns=tuple(attrs.evolve(t, **zeros) for t in episode.turns))

    unchanged = [*map(cleared, before)] == [*map(cleared, after)]
    require(unchanged, f"it must keep the order, and change only {', '.join(fields)}")
    values = [getattr(turn, field) for e in after for turn in e.turns for field in fields]
    require(
        all(map(math.isfinite, values)) and any(values), "its values must be finite, and not all 0"
    )


def _answers(generator: Generator, temperature: float = 0.8) -> list[Response]:
    """Legal ones and free ones, in turn."""
    requests = [
        Request(
            prompt="Your side > ",
            seed=seed,
            tag="action" if seed % 2 else None,
            choices=SIDES,
            sampling=Sampling(temperature),
            max_response_tokens=4,
        )
        for seed in range(32)
    ]
    return run_together([functools.partial(generator.generate, each) for each in requests])


def _check_logprobs(model: Model, responses: Sequence[Response]) -> None:
    from mage_core.policy import packs, score

    for response in responses:
        require(response.unforced, "it must return the token ids that it sampled")
        (pack,) = packs([Turn(attempt=0, kind="play", response=response)], 0)
        expected = score(model.policy, pack, 0.8).logprobs.tolist()
        gaps = (response.logprobs[n] - x for n, x in zip(response.unforced, expected, strict=True))
        require(max(map(abs, gaps)) < 0.01, "its log-probabilities must be the policy's latest")


def _lesson(config: Config, model: Model, step: int) -> Lesson:
    responses = _answers(Local().start(model), 1.0)[::2]
    turns = (Turn(attempt=0, kind="play", reward=r.text == "heads", response=r) for r in responses)
    episodes = [
        config.shaper.shape(MetaEpisode(group="", opponent=None, turns=(t,))) for t in turns
    ]
    return Lesson(config.normalizer.normalize(episodes), step, 9, 1.0, True, random.Random(0))


def _chance_of_heads(model: Model) -> float:
    response = _answers(Local().start(model), 1.0)[0]
    chance = math.exp(sum(response.logprobs))
    return chance if response.text == "heads" else 1 - chance
