"""Watching PyTorch trainings on a card."""
