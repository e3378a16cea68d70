"""What a step's log tells. It is read piece by piece, however long its lines are."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from harness.record.log_errors import MAX_BYTES_SEARCHED, log_lines
from harness.verdict import Uncheckable
from tipc_common.errors import some
from tipc_common.render import printable

MAX_LINE = 1 << 16
OVERLAP = 1 << 10
MAX_WARNINGS = 10
# As logging and Python's warnings print them, without the time or the place in the source.
_WARNING = re.compile(
    r"(?:\b(?:WARNING|WARN|[Ww]arning)\b[\]:]+[ -]*(?:\S+\.py:\d+ - )?"
    r"|\b(?=[A-Z]\w+Warning: ))(\S.*)"
)
_FOR_DEVELOPERS = re.compile(r"(Pending)?Deprecation|Future|Syntax|Resource|.*No ccache found")


def _pieces(log: Path) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is whole. The pieces of a very long one overlap."""
    with log.open(encoding="utf-8", errors="replace") as file:
        start = ""
        while piece := file.readline(MAX_LINE):
            whole = len(piece) < MAX_LINE or piece.endswith("\n")
            yield printable(start + piece), whole
            start = "" if whole else piece[-OVERLAP:]
        yield printable(start), True


def log_metrics(
    log: Path, patterns: Mapping[str, str], as_printed: Callable[[str], str] = str
) -> dict[str, float]:
    """Each pattern's last match. `as_printed` puts back what was withheld from a line."""
    compiled = {name: re.compile(pattern) for name, pattern in patterns.items()}
    matched = {}
    for stored, whole in _pieces(log) if compiled else ():
        line = as_printed(stored)
        for name, pattern in compiled.items():
            for match in pattern.finditer(line):
                if whole or match.end() < len(line):
                    matched[name] = match[1]
    if missing := [name for name in patterns if name not in matched]:
        raise Uncheckable(f"nothing in the log matches the pattern for {some(missing)}")
    found = {}
    for name, text in matched.items():
        try:
            found[name] = float(text)
        except (ValueError, TypeError):
            message = f"the pattern for {name} matched {text!r:.80}, which is no number"
            raise Uncheckable(message) from None
    return found


def warnings_in(log: Path, expected: Sequence[str] = ()) -> list[str]:
    """The first few different ones, but for the expected ones and those meant for programmers."""
    matches = map(_WARNING.search, log_lines(log, MAX_BYTES_SEARCHED, from_end=False))
    found = dict.fromkeys(m[1].strip() for m in matches if m and not _FOR_DEVELOPERS.match(m[1]))
    return [text for text in found if not any(part in text for part in expected)][:MAX_WARNINGS]
