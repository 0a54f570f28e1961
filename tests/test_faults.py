"""An environment or an opponent that fails costs only its own meta-episode."""

import json
import multiprocessing

import pytest

import mage_core

FLAKY = """
import asyncio, os, sys, time

def fail(how):
    if how == "raise":
        raise KeyError("the first cause")
    if how == "exit":
        sys.exit(3)
    if how == "die":
        os._exit(9)
    while how == "spin":
        try:
            time.sleep(5)
        except Exception:
            pass

@attrs.frozen
class Flaky:
    how: str
    chance: float = 0.1

    def act(self, view, rng):
        if view.earlier and rng.random() < self.chance:
            if self.how == "wait":
                return asyncio.sleep(1000)
            fail(self.how)
            return "lizard"
        return "rock"

@attrs.define
class Draw:
    rng: object
    how: str
    chance: float
    reward: float | None = None

    def step(self, action):
        self.reward = float(action == "a")
        if self.rng.random() < self.chance and action == "a":
            fail(self.how)
            self.reward = float(self.how)

    def observe(self):
        done = self.reward is not None
        return Observation("Pick", ("a", "b"), reward=self.reward or 0, done=done)

@attrs.frozen
class Lottery:
    how: str
    chance: float = 0.3
    rules, max_turns = "Pick.", 1

    def tasks(self, split):
        return numbered_tasks(split)

    def start(self, task, rng):
        return Draw(rng, self.how, self.chance)

@hookimpl
def mage_opponents():
    return {"flaky": Flaky}

@hookimpl
def mage_environments():
    return {"lottery": Lottery}
"""


@pytest.mark.parametrize(
    ("how", "workers", "cause"),
    [
        ("raise", 0, "KeyError: 'the first cause'"),
        ("exit", 0, "SystemExit: 3"),
        ("cheat", 0, "played 'lizard'"),
        ("spin", 0, "no answer for 0.2 s"),
        ("wait", 0, "no answer for 0.2 s"),
        ("raise", 2, "KeyError: 'the first cause'"),
        ("die", 2, "worker process died (status 9)"),
        ("spin", 1, "no answer for 1 s"),
    ],
)
def test_the_others_play_on_as_if_nothing_had_happened(rollout, plugin, how, workers, cause):
    options = ("quickstart", plugin(FLAKY))
    sound = rollout(*options, "population=[{name: flaky, how: raise, chance: 0}]", groups=14)
    limits = f"rollout={{workers: {workers}, timeout: {1 if workers else 0.2}}}"
    episodes = rollout(*options, limits, f"population=[{{name: flaky, how: {how}}}]", groups=14)
    failed = [episode for episode in episodes if episode.failure]
    assert 0 < len(failed) < 5
    assert all(cause in episode.failure and not episode.turns for episode in failed)
    assert all(a == b for a, b in zip(episodes, sound, strict=True) if not a.failure)


@pytest.mark.parametrize("how", ["raise", "nan", "inf"])
def test_failures_are_counted_and_never_scored(short, plugin, lines, tmp_path, how):
    options = [*short, plugin(FLAKY), f"environment={{name: lottery, how: '{how}'}}"]
    options += ["rollout={max_response_tokens: 1, max_failures: 0.9}", "eval.tasks=30"]
    run = mage_core.train({}, options, out=tmp_path / "run")
    metrics = lines(run.path / "metrics.jsonl")
    assert sum(line["failed"] for line in metrics) > 0
    for line in metrics:
        scored = lines(run.path / f"trajectories/step-{line['step']:06}.jsonl")
        assert len(scored) + line["failed"] == 12
        assert {turn["reward"] for episode in scored for turn in episode["turns"]} <= {0, 1}
    assert 0 < run.after.failed == 30 - run.after.attempts[0].played
    assert "NaN" not in json.dumps(metrics)


def test_many_failures_stop_the_run_with_the_first_cause(mage, short, plugin):
    population = "population=[{name: flaky, how: raise, chance: 0.5}]"
    result = mage("train", "quickstart", *short, plugin(FLAKY), population, "eval.tasks=40")
    assert result.status == 1
    assert result.err.strip().endswith("allows. The first: KeyError: 'the first cause'")


@pytest.mark.parametrize("recipe", ["kuhn", "sokoban"])
def test_workers_change_no_result_and_leave_with_their_rollouts(rollout, recipe):
    assert rollout(recipe, "rollout.workers=2", groups=4) == rollout(recipe, groups=4)
    __import__("gc").collect()
    assert not [child for child in multiprocessing.active_children() if child.daemon]
