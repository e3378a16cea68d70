"""Scoring and reading sets of images with an engine."""
