"""Expected errors, and pieces of their messages."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """A wrong call, config or input file: exit code 2."""


class RunError(Exception):
    """The work began on good input and could not finish: exit code 1."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, or lists them all."""
    choices = sorted(known)
    match = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean {match[0]}?" if match else f"Known: {', '.join(choices) or 'none'}."


def some(items: Sequence[object], limit: int = 5, separator: str = ", ") -> str:
    """The first few items, and a count of the rest."""
    shown = separator.join(str(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown}{separator}and {len(items) - limit} more"
