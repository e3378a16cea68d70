"""Checks of single numbers."""
