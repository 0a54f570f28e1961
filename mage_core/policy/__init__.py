"""The model's side of training, for optimizer and engine plugins. Importing it imports torch."""

from mage_core.policy.codec import Codec
from mage_core.policy.losses import clipped_surrogate, kl_estimate
from mage_core.policy.policy import Policy
from mage_core.policy.scoring import Scores, score
from mage_core.policy.tree import Pack, in_tree_order, packs

__all__ = [
    "Codec",
    "Pack",
    "Policy",
    "Scores",
    "clipped_surrogate",
    "in_tree_order",
    "kl_estimate",
    "packs",
    "score",
]
