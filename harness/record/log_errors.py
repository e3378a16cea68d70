"""The errors in a step's log. Only its end is read, however long it has grown."""

import re
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from tipc_common.render import printable

MAX_SHOWN_LINE = 400
MAX_BYTES_SEARCHED = 4 << 20
TAIL_BYTES = 1 << 16
LAST_LINES = 5
# As a traceback ends, perhaps behind the rank that a launcher puts before each line.
_EXCEPTION = re.compile(r"^(\[\w+\]: ?)?[\w.]*(Error|Exception)(:|$)")
_COMPLAINT = re.compile(r"(?i)\b(error|exception|fatal|failed|cannot|can't|unable to)\b")
_FRAME = re.compile(r' +File "([^"]+)", line (\d+)')
_LIBRARY_FILE = re.compile(r"-packages/|/lib/python3|^<|/harness/probe/")
_OF_THE_TEARDOWN = re.compile(r"Exception ignored|atexit|Exception in thread|Process \S+:")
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


def _raised_at(lines: list[str], error: str, cwd: Path) -> str:
    """The last of the project's own lines in the traceback above the error, and the library."""
    end = next((at for at in reversed(range(len(lines))) if lines[at].strip() == error), 0)
    traceback = takewhile(lambda line: line[0].isspace(), reversed(lines[:end]))
    frames = [found for line in traceback if (found := _FRAME.match(line))]
    own = next((frame for frame in frames if not _LIBRARY_FILE.search(frame[1])), None)
    if own is None:
        return ""
    file = Path(own[1])
    place = f"{file.relative_to(cwd) if file.is_relative_to(cwd) else file}:{own[2]}"
    library = re.search(r"-packages/(\w+)", frames[0][1])
    return f"{place}, inside {library[1]}" if library else place


def where_it_crashed(log: Path, cwd: Path) -> str:
    return _raised_at(log_lines(log, TAIL_BYTES, from_end=True), last_words(log), cwd)


def parting_error(lines: list[str]) -> str:
    """The error of a traceback with which a program's output ends, but for two lines at most.

    PaddleOCR's scripts catch an error, print it, and exit with 0.
    """
    ends = range(max(len(lines) - 3, 0), len(lines))
    at = next((at for at in ends if _EXCEPTION.search(lines[at])), 0)
    frames = list(takewhile(lambda line: line[0].isspace(), reversed(lines[:at])))
    before = " ".join(lines[: at - len(frames)][-2:])
    is_own = any(map(_FRAME.match, frames)) and not _OF_THE_TEARDOWN.search(before)
    return lines[at].strip() if is_own else ""


def _kind_of(line: str) -> str:
    """Without what differs between two occurrences of one error: numbers, paths and names."""
    return re.sub(r"\S*[/\\\d]\S*|'[^']*'|\"[^\"]*\"|\S+\.\w{3,4}\b", "#", line)


class LogEnd:
    def __init__(self, log: Path) -> None:
        self.lines = log_lines(log, MAX_BYTES_SEARCHED, from_end=True)
        self.is_whole = not self.lines or log.stat().st_size <= MAX_BYTES_SEARCHED

    def most_repeated_error(self, cwd: Path = Path()) -> str:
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
        place = _raised_at(self.lines, example.strip(), cwd)
        times = f"{'' if self.is_whole else 'over '}{count:,} times"
        return f"{times}: {example.strip()}" + f" (at {place})" * bool(place)

    @property
    def tells_of_dead_helper(self) -> bool:
        """Whether a thread or a worker died, and the program has had nothing else to say since."""
        is_traceback = any(
            _EXCEPTION.search(line) or line.startswith("  File ")
            for line in self.lines[-LAST_LINES:]
        )
        return is_traceback and any(map(_DEAD_HELPER.search, self.lines))
