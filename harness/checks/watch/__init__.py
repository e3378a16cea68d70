"""Checks of what the probe recorded."""
