"""The errors in a step's log. Only its end is read, however long it has grown."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tipc_common.render import printable

MAX_SHOWN_LINE = 400
MAX_BYTES_SEARCHED = 4 << 20
TAIL_BYTES = 1 << 16
LAST_LINES = 5
# As a traceback ends, perhaps behind the rank that a launcher puts before each line.
_EXCEPTION = re.compile(r"^(\[\w+\]: ?)?[\w.]*(Error|Exception)(:|$)")
_COMPLAINT = re.compile(r"(?i)\b(error|exception|fatal|failed|cannot|can't|unable to)\b")
_DEAD_HELPER = re.compile(r"Exception in thread |Process \S+:$|Fatal Python error")


def log_lines(log: Path, size: int, from_end: bool) -> list[str]:
    with suppress(OSError):
        if log.is_file():
            with log.open("rb") as file:
                file.seek(max(log.stat().st_size - size, 0) if from_end else 0)
                lines = file.read(size).decode(errors="replace").splitlines()
            return [line[:MAX_SHOWN_LINE] for line in map(printable, lines) if line.strip()]
    return []


def log_tail(log: Path, lines: int) -> list[str]:
    return log_lines(log, TAIL_BYTES, from_end=True)[-lines:]


def last_words(log: Path) -> str:
    """The log's last line that speaks of an error, or else its last line."""
    tail = log_tail(log, 40)
    errors = [line for line in tail if re.search(r"(?i)error\b.*:|exception:", line)]
    return "".join((errors or tail)[-1:]).strip()


def _kind_of(line: str) -> str:
    """Without what differs between two occurrences of one error: numbers, paths and names."""
    return re.sub(r"\S*[/\\\d]\S*|'[^']*'|\"[^\"]*\"|\S+\.\w{3,4}\b", "#", line)


class LogEnd:
    def __init__(self, log: Path) -> None:
        self.lines = log_lines(log, MAX_BYTES_SEARCHED, from_end=True)
        self.is_whole = not self.lines or log.stat().st_size <= MAX_BYTES_SEARCHED

    def most_repeated_error(self) -> str:
        """With its count. An exception says more than the lines that a logger puts around it."""
        unindented = [line for line in self.lines if not line[0].isspace()]
        found = []
        for pattern, weight in ((_EXCEPTION, 2), (_COMPLAINT, 1)):
            lines = list(filter(pattern.search, unindented))
            for kind, count in Counter(map(_kind_of, lines)).most_common(1):
                example = next(line for line in lines if _kind_of(line) == kind)
                found.append((count * weight, count, example))
        _, count, example = max(found, key=lambda one: one[0], default=(0, 0, ""))
        if count < 2:
            return ""
        return f"{'' if self.is_whole else 'over '}{count:,} times: {example.strip()}"

    @property
    def tells_of_dead_helper(self) -> bool:
        """Whether a thread or a worker died, and the program has had nothing else to say since."""
        is_traceback = any(
            _EXCEPTION.search(line) or line.startswith("  File ")
            for line in self.lines[-LAST_LINES:]
        )
        return is_traceback and any(map(_DEAD_HELPER.search, self.lines))
