"""Exported models: writing them, and opening their folders."""
