"""Timing one process."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.record.environment import THREAD_VARIABLES

THREADS = 2


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float  # of its largest process
    output: str
    cpu_seconds: float

    def figure(self, name: str) -> float:
        """The last value that the process printed under this name."""
        return float(re.findall(rf"\b{name}: ?([\d.e+-]+)", self.output)[-1])


def measure(
    words: Sequence[object], cwd: Path, env: Mapping[str, str] = {}, python: str = sys.executable
) -> Measurement:
    """Run Python with these arguments."""
    threads = dict.fromkeys(THREAD_VARIABLES, str(THREADS))
    log = cwd / "measured.log"
    began = time.perf_counter()
    with log.open("wb") as output:
        child = subprocess.Popen(
            [python, *map(str, words)],
            cwd=cwd,
            env={**os.environ, **threads, **env},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        time.sleep(0.002 if time.perf_counter() - began < 2 else 0.02)
    child.returncode = ended[1]
    peak = ended[2].ru_maxrss * 2**10
    if child.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{log.read_text()[-3000:]}")
    cpu_seconds = ended[2].ru_utime + ended[2].ru_stime
    return Measurement(time.perf_counter() - began, peak / 2**20, log.read_text(), cpu_seconds)
