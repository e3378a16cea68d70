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
PID_REUSE_S = 5


class Strangers:
    """The processes that were there before a step began."""

    def __init__(self) -> None:
        self._born = time.monotonic()
        self._pids = set(psutil.pids())

    def pids(self) -> set[int]:
        """None after a while, as the step may have been given the number of one that ended."""
        return self._pids if time.monotonic() - self._born < PID_REUSE_S else set()


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _family(
    leaders: Collection[int], marks: Collection[str], skipped: set[int]
) -> set[psutil.Process]:
    """The processes of these sessions, and any that left them but carry a marking variable."""
    found = set()
    for pid in set(psutil.pids()) - skipped - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) in leaders or not process.environ().keys().isdisjoint(marks):
                found |= {process, *process.children(recursive=True)}
    return found


def living_family(leaders: Collection[int], marks: Collection[str]) -> set[psutil.Process]:
    return set(filter(_alive, _family(leaders, marks, set())))


def end_family(
    leaders: Collection[int], marks: Collection[str], strangers: Strangers | None = None
) -> None:
    skipped = strangers.pids() if strangers else set()
    known: set[psutil.Process] = set()
    for number, patience in ((signal.SIGTERM, GRACE_S), (signal.SIGKILL, 1), (signal.SIGKILL, 1)):
        known = set(filter(_alive, known | _family(leaders, marks, skipped)))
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
