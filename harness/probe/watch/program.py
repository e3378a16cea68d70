"""How a Python program ends, noted by the program itself, as its shell script may not care.

A program's file has a line of JSON as it starts, and another if it gets to its end.
"""

# Every Python of a shell script imports this, and would pay for pathlib.
# ruff: noqa: PTH103, PTH110, PTH118, PTH120, PTH123

from __future__ import annotations

import atexit
import faulthandler
import functools
import json
import os
import signal
import stat
import sys
import time
from contextlib import suppress
from typing import Any

from .. import PROGRAMS_FOLDER, PROGRAMS_VARIABLE, RESULTS_VARIABLE

STATUS_SUFFIX = ".status"  # one byte, the exit code, written once nothing else can go wrong
STOPPED_SUFFIX = ".stopped"  # not empty if the program was sent SIGTERM
_NOT_THE_PROGRAM = (
    "<frozen",
    os.path.dirname(os.__file__),
    os.path.dirname(os.path.dirname(__file__)),
)
MAX_PLAIN_WORD = 8
MAX_ERROR_BYTES = 4096


def start_time() -> tuple[int, ...]:
    """The kernel's, as programs that start together reach the probe in any order."""
    with suppress(OSError), open("/proc/self/stat") as file:
        return int(file.read().rpartition(")")[2].split()[19]), os.getpid()
    return time.time_ns(), os.getpid()


def _shown(word: str) -> str:
    """Only flags, short values and paths are kept, as any other word may be a secret."""
    name, equals, value = word.partition("=") if "=" in word else ("", "", word)
    is_flag = not equals and value.startswith("--")
    is_plain = is_flag or len(value) < MAX_PLAIN_WORD or os.path.exists(value)
    is_name = name.replace("-", "_").replace(".", "_").isidentifier()
    if equals and not is_name:
        return "..."
    return word if is_plain else f"{name}{equals}..."


def _name_and_arguments(words: list[str]) -> tuple[str, list[str]]:
    """The name is empty for code given with -c, and `-` for code on the standard input."""
    for at, word in enumerate(words):
        if word == "-c":
            return "", []
        if word == "-":
            break
        if not word.startswith("-") and words[at - 1 : at] not in (["-W"], ["-X"]):
            return word, words[at + 1 :]
    return "-", []


def _was_cut_off() -> bool:
    """By Ctrl-C's signal, or by a reader such as `head` that has seen enough."""
    error = getattr(sys, "last_value", None)
    if not isinstance(error, BrokenPipeError):
        return isinstance(error, KeyboardInterrupt)
    import select

    output = select.poll()
    output.register(1, 0)  # an error is reported unasked
    return bool(output.poll(0))


def _uncaught_error() -> str:
    """A test runner sets these too, but what it catches never gets to the outermost frame."""
    error = getattr(sys, "last_value", None)
    frames = getattr(sys, "last_traceback", None)
    if error is None or (frames is not None and frames.tb_frame.f_back is not None):
        return ""
    place = ""
    while frames is not None:
        file = frames.tb_frame.f_code.co_filename
        is_library = "-packages" in file or file.startswith(_NOT_THE_PROGRAM)
        if not place or not is_library:
            place = f" ({os.path.relpath(file)}:{frames.tb_lineno})"
        frames = frames.tb_next
    text = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}{': ' * bool(text)}{text}{place}"


def _stderr_size() -> int | None:
    """None unless it goes to a file."""
    with suppress(OSError):
        status = os.fstat(2)
        return status.st_size if stat.S_ISREG(status.st_mode) else None
    return None


def _printed_since(size: int | None) -> str:
    with suppress(OSError, ValueError):
        if size is not None:
            sys.stderr.flush()
            with open("/proc/self/fd/2", "rb") as file:
                file.seek(max(size, (_stderr_size() or 0) - MAX_ERROR_BYTES))
                return file.read(MAX_ERROR_BYTES).decode(errors="replace")
    return ""


def _ask_for_status(path: str) -> bool:
    """Python tells no hook its exit code. glibc does: it will call fputc(code, file) for us."""
    try:
        import ctypes

        libc = ctypes.CDLL(None)
        on_exit = libc.on_exit
    except (ImportError, OSError, AttributeError):
        return False
    libc.fopen.restype = ctypes.c_void_p
    file = libc.fopen(os.fsencode(path), b"w")
    return bool(file) and on_exit(libc.fputc, ctypes.c_void_p(file)) == 0


class _Program:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self.pid = os.getpid()
        self.stem = os.path.join(folder, "-".join(map(str, start_time())))  # the same after exec
        self.began = time.monotonic()
        self.stderr_size = _stderr_size()

    def write(self, **facts: Any) -> None:
        with suppress(OSError), open(f"{self.stem}.jsonl", "a") as file:
            file.write(json.dumps(facts) + "\n")

    def begin(self) -> None:
        words = getattr(sys, "orig_argv", ["", *sys.argv])[1:]
        name, arguments = _name_and_arguments(words)
        self.write(name=name, words=list(map(_shown, arguments)), began=start_time())
        stopped = os.open(self.stem + STOPPED_SUFFIX, os.O_WRONLY | os.O_CREAT, 0o666)
        faulthandler.register(signal.SIGTERM, stopped, all_threads=False, chain=True)
        nowhere = os.open(os.devnull, os.O_WRONLY)  # for a worker, whose SIGTERM says nothing
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, stopped, inheritable=False))

    def end(self, code: int | None = None) -> None:
        if os.getpid() != self.pid:  # a fork
            return
        with suppress(Exception):
            self.write(
                code=code,
                seconds=time.monotonic() - self.began,
                error=_uncaught_error(),
                was_stopped=_was_cut_off(),
                printed=_printed_since(self.stderr_size),
                has_status=code is None and _ask_for_status(self.stem + STATUS_SUFFIX),
            )


def note_program() -> None:
    program = _Program(os.path.join(os.environ[RESULTS_VARIABLE], PROGRAMS_FOLDER))
    program.begin()
    atexit.register(program.end)  # the first to be registered is the last to run

    leave, execv, execve = os._exit, os.execv, os.execve

    @functools.wraps(leave)
    def leave_noted(status: int) -> Any:
        program.end(status)
        return leave(status)

    def replace_noted(path: Any, argv: Any, env: Any = None) -> Any:
        """A Python that takes this one's place goes on with its notes."""
        if os.getpid() != program.pid:
            return execv(path, argv) if env is None else execve(path, argv, env)
        program.end(0)
        return execve(path, argv, {**(os.environ if env is None else env), PROGRAMS_VARIABLE: "1"})

    os._exit = leave_noted
    os.execv = os.execve = replace_noted
    os.supports_fd.add(replace_noted)
