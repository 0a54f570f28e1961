"""From rewards to advantages: pure functions, with no model."""
