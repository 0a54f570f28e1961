"""Plays meta-episodes: attempts, prompts, memory and opponents."""
