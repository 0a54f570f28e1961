"""The presets that `method:` names, and the one that comes with the model `tiny`."""

from typing import Any


def _trained(attempts: int, shaper: str, step_weight: float, group_size: int) -> dict[str, Any]:
    return {
        "episodes": {"attempts": attempts},
        "reflector": "self" if attempts > 1 else "none",
        "shaper": shaper,
        "normalizer": {"step_weight": step_weight},
        "train": {"group_size": group_size},
    }


TRAINED = {
    "mage": _trained(3, "differential", 1.0, 8),
    "lamer": _trained(3, "cumulative", 1.0, 8),
    "gigpo": _trained(1, "single", 1.0, 24),
    "grpo": _trained(1, "single", 0.0, 24),
}
METHODS = TRAINED | {
    "react": {"reflector": "none"},
    "reflexion": {"reflector": "self"},
    "a-mem": {"reflector": "a-mem"},
    "memento": {"reflector": "memento"},
}

# Random weights must all move, and a hundred times as fast as pretrained ones.
FROM_SCRATCH = {"model": {"freeze_embeddings": False, "train_layers": None}}
FROM_SCRATCH_RATE = {"optimizer": {"learning_rate": 2e-3}}
