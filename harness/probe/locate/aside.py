"""Work in a fork, so that neither its crash nor its changes reach the program."""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Callable

from ..watch import seeds
from ..watch.recorder import RECORDER

TIMEOUT_S = 120


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split()):.200}"


def stop_watching() -> None:
    """What this process runs from now on is ours, and no part of the trace."""
    RECORDER.folder = None
    RECORDER.last_step = 0
    RECORDER.thread.is_inside = RECORDER.thread.is_unwatched = True
    RECORDER.thread.call = None


def _work(task: Callable[[], Iterator[dict[str, Any]]], file: Any) -> None:
    def write(fields: dict[str, Any]) -> None:
        file.write(json.dumps(fields) + "\n")
        file.flush()

    stop_watching()
    for number in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), number)
    sys.stdout = sys.stderr = os.fdopen(1, "w")
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(TIMEOUT_S)
    try:
        # A fork has lost the threads of its pools, and would wait for them.
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        if paddle := sys.modules.get("paddle"):
            paddle.base.core.set_num_threads(1)
        for fields in task():
            write(fields)
        write({"problem": ""})
    except Exception as error:
        write({"problem": describe(error)})


def aside(task: Callable[[], Iterator[dict[str, Any]]]) -> dict[str, Any]:
    """All that the task yields, merged. `problem` says why it ended early, if it did."""
    found = {"problem": f"it crashed, or took over {TIMEOUT_S} s"}
    with tempfile.TemporaryFile("w+") as file:
        with seeds.uncounted(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of forking beside threads
            child = os.fork()
        if not child:
            try:
                _work(task, file)
            finally:
                os._exit(0)
        with suppress(ChildProcessError):  # the program ignores SIGCHLD, so it was reaped
            os.waitpid(child, 0)
        file.seek(0)
        for line in file:
            found.update(json.loads(line) if line.endswith("\n") else {})
    return found
