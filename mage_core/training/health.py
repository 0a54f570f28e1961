"""Notices a run that can't be learning, and names the likely cause."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mage_core.config.schema import Config

WINDOW = 3
COLLAPSED_ENTROPY = 0.01


def concerns(history: Sequence[Mapping[str, Any]], config: Config) -> Iterator[str]:
    """Judges the last few lines of metrics, since one odd step means little."""
    recent = history[-WINDOW:]
    if recent[-1]["overflowed"]:
        yield (
            "Prompts outgrew the context, which ended their attempts. Raise "
            "rollout.max_prompt_tokens, or lower rollout.observations or rollout.memory_tokens."
        )
    if recent[-1]["forgotten"]:
        yield "Memory outgrew rollout.memory_tokens, so its oldest entries were dropped."
    if len(recent) < min(WINDOW, config.train.steps):
        return
    if all(line["zero_advantage"] == 1 for line in recent):
        yield f"All advantages are 0, so the run can't learn. {_why_equal(recent[-1], config)}"
    if all(line["invalid_actions"] > 0.5 for line in recent):
        yield f"Most actions are invalid. {_why_invalid(recent[-1], config)}"
    solved = all(line["success_by_attempt"][0] == 1 for line in recent)
    if not solved and all(line.get("entropy", 1) < COLLAPSED_ENTROPY for line in recent):
        yield (
            "Entropy has collapsed: the model always answers alike, so it finds nothing new. "
            "Lower optimizer.learning_rate, or raise optimizer.entropy_bonus."
        )


def _why_equal(line: Mapping[str, Any], config: Config) -> str:
    if config.train.group_size == 1:
        return "A turn has no peers to be compared with: raise train.group_size."
    if line["success_by_attempt"][0] == 1:
        return "Every first attempt succeeds: use harder tasks or opponents."
    return (
        "All meta-episodes of a group earn the same reward: use easier tasks or opponents, or "
        "raise rollout.temperature or train.group_size."
    )


def _why_invalid(line: Mapping[str, Any], config: Config) -> str:
    if line["truncated"] > 0.5:
        return (
            "Answers are cut off before their action: raise rollout.max_response_tokens, or set "
            "rollout.actions=legal."
        )
    if config.rollout.actions == "text":
        return "The model writes no <action> tags that the game accepts: set rollout.actions=legal."
    return "The environment lists no actions, or refuses the ones that it lists."
