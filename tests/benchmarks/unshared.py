"""An environment of one turn, whose prompts differ from their first word."""

import attrs

from mage_core import Observation, hookimpl, numbered_tasks

WORDS = "river clock market winter engine garden letter island mirror harvest bridge lantern"


@attrs.frozen
class Essay:
    """Write at length."""

    rules = ""
    max_turns = 1

    def tasks(self, split):
        return numbered_tasks(split)

    def start(self, task, rng):
        return Writing(", ".join(rng.choices(WORDS.split(), k=40)))


@attrs.define
class Writing:
    words: str
    done: bool = False

    def observe(self):
        return Observation(f"{self.words}. Write a very long story about these.", done=self.done)

    def step(self, action):
        self.done = True


@hookimpl
def mage_environments():
    return {"essay": Essay}
