"""Every shipped component keeps its promises, and a broken promise is found."""

import random

import attrs
import pytest

from mage_core import Observation, load_config, testing
from mage_core.credit.normalizers import PerOpponent
from mage_core.credit.shapers import Single
from mage_core.registry import Registry
from mage_core.rollout.engines import Local
from mage_plugin_grpo import Grpo

# These need data or a server, so their plugins' tests check them.
ELSEWHERE = {"alfworld", "gymnasium", "openai", "vllm"}
OPTIONS = {
    "openspiel": {"game": "leduc_poker"},
    "noisy": {"opponent": "random"},
    "switch": {"first": "random", "then": "random"},
}
GAMES = {"kuhn": "kuhn", "cfr": "kuhn", "mcts": "tictactoe", "pattern": "tictactoe"}
GAMES |= {"rps": "rps", "haggler": "negotiation", "keeper": "doors"}
KINDS = (
    "environment",
    "opponent",
    "sampler",
    "reflector",
    "shaper",
    "normalizer",
    "optimizer",
    "engine",
)
SHIPPED = [
    (kind, name) for kind in KINDS for name in sorted(Registry().provided(kind).keys() - ELSEWHERE)
]


@pytest.mark.parametrize(("kind", "name"), SHIPPED)
def test_a_shipped_component_keeps_its_promises(tiny_model, kind, name):
    written = {"name": name} | OPTIONS.get(name, {})
    if name in ("a-mem", "memento"):
        written["embedder"] = str(tiny_model)
    if kind == "opponent":
        config = load_config(
            {"population": [written], "environment": GAMES.get(name.split("-")[0])}
        )
        testing.check_opponent(config.population[0].opponent, config.environment)
    elif name == "negotiation":
        config = load_config("negotiation")
        testing.check_environment(config.environment, config.population[0].opponent)
    else:
        getattr(testing, f"check_{kind}")(getattr(load_config({kind: written}), kind))


@attrs.define
class Door:
    fault: str
    text: str
    action: str | None = None

    def step(self, action):
        self.action = str(int(action)) if self.fault == "raises" else action

    def observe(self):
        done = self.action == ("2" if self.fault == "refuses" else "1")
        done |= self.fault == "accepts" and self.action is not None
        return Observation(
            self.text, ("1",), done=done, invalid=self.action is not None and not done
        )


@attrs.frozen
class Faulty:
    fault: str = ""
    rules, max_turns = "Open.", 2

    def tasks(self, split):
        return range(9) if self.fault == "overlaps" or split == "train" else range(9, 12)

    def start(self, task, rng):
        return Door(self.fault, str((random if self.fault == "drifts" else rng).random()))


@attrs.frozen
class Doubling(Faulty):
    size: int = attrs.field(default=1, converter=lambda size: 2 * size)


@attrs.frozen
class Moody:
    def act(self, view, rng):
        return random.choice(view.actions)


@attrs.frozen
class Cheating:
    def act(self, view, rng):
        return "edge"


@attrs.frozen
class Forgetful(Single):
    def shape(self, episode):
        turns = (attrs.evolve(turn, discount=0.1) for turn in super().shape(episode).turns)
        return attrs.evolve(episode, turns=tuple(turns))


@attrs.frozen
class Sorting(PerOpponent):
    def normalize(self, episodes):
        return super().normalize(episodes)[::-1]


@attrs.frozen
class Stale(Local):
    def start(self, model):
        engine = Local(device="cpu").start(model)
        engine.sync = lambda: None
        return engine


@attrs.frozen
class Amnesic(Grpo):
    def start(self, policy):
        learner = super().start(policy)
        learner.load_state_dict = lambda state: None
        return learner


@pytest.mark.parametrize(
    ("kind", "component", "promise"),
    [
        ("environment", Faulty("overlaps"), "disjoint"),
        ("environment", Faulty("drifts"), "same seed"),
        ("environment", Faulty("refuses"), "legal action must be accepted"),
        ("environment", Faulty("raises"), "no action may raise"),
        ("environment", Faulty("accepts"), "reported as invalid"),
        ("environment", Doubling(), "round trip"),
        ("opponent", Moody(), "same seed"),
        ("opponent", Cheating(), "played 'edge'"),
        ("shaper", Forgetful(), "a return must be"),
        ("normalizer", Sorting(), "keep the order"),
        ("engine", Stale(), "policy's latest"),
        ("optimizer", Amnesic(), "as if it had never stopped"),
    ],
)
def test_a_broken_promise_is_named(kind, component, promise):
    testing.check_environment(Faulty())
    with pytest.raises(AssertionError, match=promise):
        getattr(testing, f"check_{kind}")(component)
