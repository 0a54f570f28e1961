"""Keeps the copies of the policy that `past-self` plays."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from mage_core.config.schema import Member
from mage_core.folders.run import step_name, step_of
from mage_core.rollout.self_play import Frozen, PastSelf

if TYPE_CHECKING:
    from mage_core.policy import Policy


@attrs.frozen
class League:
    """Which copies play depends only on the step, so a resumed run meets the same ones."""

    entries: tuple[Member, ...]
    folder: Path

    def population(self, done: int) -> list[Member]:
        members = []
        for entry in self.entries:
            if not isinstance(past := entry.opponent, PastSelf):
                members.append(entry)
                continue
            steps = past.steps(done)
            members += [
                Member(
                    Frozen(self.folder / step_name(step) if step else None, past.temperature),
                    entry.weight / len(steps),
                    f"{entry.label}@{step}",
                )
                for step in steps
            ]
        return members

    def playing(self, done: int) -> set[int]:
        opponents = (entry.opponent for entry in self.entries)
        return {step for o in opponents if isinstance(o, PastSelf) for step in o.steps(done)}

    def retired(self, done: int) -> list[str]:
        gone = self.playing(done - 1) - self.playing(done)
        return [str(self.folder / step_name(step)) for step in gone]

    def enrol(self, policy: Policy, done: int) -> None:
        """Saves a copy, if one is due. All ranks must call it."""
        if done in self.playing(done):
            policy.save(self.folder / step_name(done) if policy.team.leads else None, policy.dtype)
            policy.team.gather(None)

    def prune(self, resumable: list[int]) -> None:
        """Deletes the copies that no run would meet that went on from one of these steps."""
        needed = {step for done in resumable for step in self.playing(done)}
        for path in self.folder.glob("step-*"):
            if step_of(path) not in needed:
                shutil.rmtree(path)
