"""Runs a grid of configs over several seeds, and compares them."""
