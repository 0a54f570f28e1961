"""The training step, and everything that a run writes."""
