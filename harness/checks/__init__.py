"""Comparisons, as pure functions from numbers to a verdict."""
