"""`{name}` in a suite's text."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tipc_common.errors import InputError

Lookup = Callable[[str], str | list[str]]

Text = TypeVar("Text", str, list[str])

MAX_LENGTH = 100_000
_NAME = r"[A-Za-z_][\w.-]*"
_PLACEHOLDER = re.compile(rf"\{{\{{({_NAME})\}}\}}|\{{({_NAME})\}}")


def _bounded(value: Text) -> Text:
    """Vars that each repeat the one before would grow without end."""
    if len(value) > MAX_LENGTH:
        raise InputError(f"a value grows past the limit of {MAX_LENGTH:,} characters or words")
    return value


def fill(text: str, lookup: Lookup) -> str:
    """`{{name}}` gives `{name}`. What is filled in is not searched again."""

    def value(match: re.Match[str]) -> str:
        found = f"{{{match[1]}}}" if match[1] else lookup(match[2])
        if isinstance(found, list):
            raise InputError(f"{match[0]} is a list, so it must be a word of its own")
        return found

    return _bounded(_PLACEHOLDER.sub(value, text))


def fill_words(words: Iterable[str], lookup: Lookup) -> list[str]:
    """Words are split before they are filled, so a value with spaces stays one argument."""
    filled = []
    for word in words:
        whole = _PLACEHOLDER.fullmatch(word)
        found = lookup(whole[2]) if whole and whole[2] else fill(word, lookup)
        filled += found if isinstance(found, list) else [found]
        _bounded(filled)
    return filled


def fill_all(data: Any, lookup: Lookup) -> Any:
    if isinstance(data, dict):
        return {key: fill_all(value, lookup) for key, value in data.items()}
    if isinstance(data, list):
        return [fill_all(item, lookup) for item in data]
    return fill(data, lookup) if isinstance(data, str) else data
