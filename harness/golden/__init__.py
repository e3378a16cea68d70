"""Stored expectations: where they came from, how far results may stray, and how they change."""
