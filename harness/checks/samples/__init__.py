"""Checks of what a model answered for each sample."""
