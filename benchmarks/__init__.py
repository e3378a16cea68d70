"""Measurements behind the project's claims. They run from a checkout and are not installed."""
