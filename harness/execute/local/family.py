"""Finding and ending all the processes that a step started.

As a script, this ends the steps of a harness that was killed. It imports nothing of ours.
"""

import os
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

GRACE_S = 10  # for a training to save after SIGTERM
POLL_S = 0.02


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _family(leaders: Collection[int], marks: Collection[str], born: float) -> set[psutil.Process]:
    """The processes of these sessions, and any that left them but carry a marking variable."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() < born - 5 or process.pid == os.getpid():
                continue
            if os.getsid(process.pid) in leaders or not process.environ().keys().isdisjoint(marks):
                found |= {process, *process.children(recursive=True)}
    return found


def end_family(leaders: Collection[int], marks: Collection[str], born: float = 0) -> None:
    known: set[psutil.Process] = set()
    for number, patience in ((signal.SIGTERM, GRACE_S), (signal.SIGKILL, 1), (signal.SIGKILL, 1)):
        known = set(filter(_alive, known | _family(leaders, marks, born)))
        if not known:
            return
        for process in known:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + patience
        while any(map(_alive, known)) and time.monotonic() < deadline:
            time.sleep(POLL_S)


if __name__ == "__main__":
    running: set[int] = set()
    for event in map(int, sys.stdin.read().split()):  # +PID as a step starts, -PID as it ends
        running ^= {abs(event)}
    end_family(running, sys.argv[1:])
