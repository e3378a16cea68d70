"""Timing one command, with all that it starts."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.scratch import CHECKOUT
from harness.record.environment import THREAD_VARIABLES

MAX_PRINTED = 3000  # bytes, from the end
ONE_THREAD = dict.fromkeys(THREAD_VARIABLES, "1")  # as a step has by default


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of its largest process
    printed: str


def cost_of(words: Sequence[object], cwd: Path, env: Mapping[str, str] = {}, code: int = 0) -> Cost:
    """`code` is the exit code that it must have."""
    log = cwd.with_name(f"{cwd.name}.log")  # outside the project, where no step would see it
    argv = list(map(str, words))
    # An installed package has its bytecode.
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **ONE_THREAD, **env}
    began = time.perf_counter()
    with log.open("wb") as output:
        child = subprocess.Popen(argv, cwd=cwd, env=variables, stdout=output, stderr=output)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    child.returncode = os.waitstatus_to_exitcode(status)
    with log.open("rb") as output:
        output.seek(max(log.stat().st_size - MAX_PRINTED, 0))
        printed = output.read().decode(errors="replace")
    if child.returncode != code:
        sys.exit(f"{' '.join(argv)} ended with {child.returncode}:\n{printed}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**10, printed)


def cost_of_harness(
    words: Sequence[object], cwd: Path, checkout: Path = CHECKOUT, code: int = 0
) -> Cost:
    command = [sys.executable, "-m", "harness", *words]
    return cost_of(command, cwd, {"PYTHONPATH": str(checkout)}, code)
