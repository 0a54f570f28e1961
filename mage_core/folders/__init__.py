"""What runs and evaluations keep on disk."""
