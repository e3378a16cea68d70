"""Text and numbers as people read them, in any medium."""

import re
from collections.abc import Iterable, Sequence

_ESCAPE_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles and links
    r"|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
# An underscore inside a word, as in a key's name, marks nothing.
_MARKDOWN = re.compile(r"(?!(?<=[^\W_])_[^\W_])(?:[\\`*_\[\]<>|&~#@$!])")


def printable(text: str) -> str:
    """Without terminal escape codes, or control characters other than tabs and newlines."""
    return _ESCAPE_CODE.sub("", text)


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def times(ratio: float, digits: int = 3) -> str:
    """A rounded ratio, with thousands separated and no exponent."""
    return f"{significant(ratio, digits):,.10g}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def percent(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"


def markdown_text(text: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(str(text).split()))


def markdown_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[object]] = ()) -> str:
    rule = "|---" * len(header) + "|"
    return "\n".join([markdown_row(header), rule, *map(markdown_row, rows)])
