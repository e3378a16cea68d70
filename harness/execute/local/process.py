"""The one place that starts a step's process. Nothing that it starts outlives the harness."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Event

from harness.execute.base import Attempt, Exit
from harness.execute.local import family

RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
FIRST_POLL_S = 0.001
# Waits for the pipe to close. Unless the harness said that it is done, it was killed.
_WATCH = 'events=$(cat); case $events in *done) ;; *) printf %s "$events" | "$@" ;; esac'


def _new_mark() -> str:
    return f"TIPC_STEP_{uuid.uuid4().hex}"


class Watchdog:
    """A process outside the harness's session, which ends the steps if the harness is killed."""

    def __init__(self) -> None:
        self.mark = _new_mark()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "watchdog", sys.executable, family.__file__, self.mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def tell(self, event: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{event}\n".encode())

    def dismiss(self) -> None:
        self.tell("done")
        self._process.communicate()


def describe_exit(code: int) -> str:
    if code < 0:
        return f"killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exit code {code}" if code else ""


def run_process(
    attempt: Attempt, argv: Sequence[str], env: Mapping[str, str], cancel: Event, guard: Watchdog
) -> Exit:
    """Output goes straight to the log file, so its size costs no memory."""
    mark = _new_mark()
    born = time.time()
    began = time.monotonic()
    timeout_s = attempt.step.timeout_s
    try:
        attempt.log.parent.mkdir(parents=True, exist_ok=True)
        with attempt.log.open("wb") as output:
            child = subprocess.Popen(
                argv,
                env={**env, mark: "1", guard.mark: "1"},
                cwd=attempt.step.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        return Exit(f"cannot start {argv[0]}: {error}")
    guard.tell(child.pid)
    problem = ""
    cancelled = False
    pause = FIRST_POLL_S
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        cancelled = cancel.wait(pause)
        pause = min(pause * 1.5, family.POLL_S)
        if cancelled or time.monotonic() - began > timeout_s:
            problem = "interrupted" if cancelled else f"timed out after {timeout_s:g} s"
            family.end_family([child.pid], [mark], born)
            ended = os.wait4(child.pid, 0)
            break
    seconds = time.monotonic() - began
    code = child.returncode = os.waitstatus_to_exitcode(ended[1])
    family.end_family([child.pid], [mark], born)
    guard.tell(-child.pid)
    peak_mb = ended[2].ru_maxrss / RSS_UNITS_PER_MB
    return Exit(problem or describe_exit(code), code, seconds, peak_mb, cancelled)
