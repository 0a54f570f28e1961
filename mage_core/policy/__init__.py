"""The model's side of training, for optimizer and engine plugins. Importing it imports torch."""

from mage_core.policy.codec import Codec
from mage_core.policy.draft import Draft, draw
from mage_core.policy.losses import clipped_surrogate, kl_estimate
from mage_core.policy.policy import Policy
from mage_core.policy.scoring import Scores, barriers_from, hidden_states, score, scores_from
from mage_core.policy.tree import Pack, in_tree_order, packs, shares
from mage_core.policy.weights import assign, is_sharded, local, whole

__all__ = [
    "Codec",
    "Draft",
    "Pack",
    "Policy",
    "Scores",
    "assign",
    "barriers_from",
    "clipped_surrogate",
    "draw",
    "hidden_states",
    "in_tree_order",
    "is_sharded",
    "kl_estimate",
    "local",
    "packs",
    "score",
    "scores_from",
    "shares",
    "whole",
]
