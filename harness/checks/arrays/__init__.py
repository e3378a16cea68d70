"""Checks of arrays, curves and whole files."""
