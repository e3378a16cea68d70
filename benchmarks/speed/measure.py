"""Timing one process."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.record.environment import THREAD_VARIABLES

THREADS = 2


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float  # of the process and its children together
    output: str

    def figure(self, name: str) -> float:
        """The last value that the process printed under this name."""
        return float(re.findall(rf"\b{name}: ?([\d.e+-]+)", self.output)[-1])


def measure(words: Sequence[object], cwd: Path, env: Mapping[str, str] = {}) -> Measurement:
    """Run Python with these arguments."""
    threads = dict.fromkeys(THREAD_VARIABLES, str(THREADS))
    log = cwd / "measured.log"
    peak = 0
    began = time.perf_counter()
    with log.open("wb") as output:
        child = psutil.Popen(
            [sys.executable, *map(str, words)],
            cwd=cwd,
            env={**os.environ, **threads, **env},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    while child.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(p.memory_info().rss for p in [child, *child.children(recursive=True)])
            )
        time.sleep(0.05)
    if child.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{log.read_text()[-3000:]}")
    return Measurement(time.perf_counter() - began, peak / 2**20, log.read_text())
