"""The one place that starts a step's process, and ends all that it started."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import psutil

GRACE_S = 10  # for a training to save after SIGTERM
POLL_S = 0.02
MARK = "TIPC_STEP_"
RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Exit:
    problem: str  # empty if all went well
    code: int | None = None
    seconds: float = 0.0
    peak_mb: float = 0.0  # of its largest process
    cancelled: bool = False


def _family(leader: int, mark: str, born: float) -> list[psutil.Process]:
    """A step's living processes: those of its session, and any that left but carry its mark."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() < born - 5:
                continue
            if os.getsid(process.pid) == leader or mark in process.environ():
                found |= {process, *process.children(recursive=True)}
    return list(filter(_alive, found))


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _end_family(leader: int, mark: str, born: float) -> None:
    known: set[psutil.Process] = set()
    for number, patience in ((signal.SIGTERM, GRACE_S), (signal.SIGKILL, 1), (signal.SIGKILL, 1)):
        known = {*filter(_alive, known), *_family(leader, mark, born)}
        if not known:
            return
        for process in known:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + patience
        while any(map(_alive, known)) and time.monotonic() < deadline:
            time.sleep(POLL_S)


def execute(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: Path,
    log: Path,
    timeout_s: float,
    cancel: Event,
) -> Exit:
    """Output goes straight to the log file, so its size costs no memory."""
    mark, born, began = MARK + uuid.uuid4().hex, time.time(), time.monotonic()
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            child = subprocess.Popen(
                argv,
                env={**env, mark: "1"},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        return Exit(f"cannot start {argv[0]}: {error}")
    problem, cancelled = "", False
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        cancelled = cancel.wait(POLL_S)
        if cancelled or time.monotonic() - began > timeout_s:
            problem = "interrupted" if cancelled else f"timed out after {timeout_s:g} s"
            _end_family(child.pid, mark, born)
            ended = os.wait4(child.pid, 0)
            break
    seconds = time.monotonic() - began
    code = child.returncode = os.waitstatus_to_exitcode(ended[1])
    _end_family(child.pid, mark, born)
    if code and not problem:
        problem = (
            f"exit code {code}"
            if code > 0
            else f"killed by signal {-code} ({signal.strsignal(-code)})"
        )
    return Exit(problem, code, seconds, ended[2].ru_maxrss / RSS_UNITS_PER_MB, cancelled)
