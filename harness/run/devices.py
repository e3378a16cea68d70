"""The cores and GPUs there are, and which step holds which."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.suite.plan import Step


class Gpu(NamedTuple):
    label: str  # as CUDA_VISIBLE_DEVICES names it
    name: str
    driver: str


def visible_gpus() -> list[Gpu]:
    """Within the caller's CUDA_VISIBLE_DEVICES, and in its order."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,name,driver_version", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    cards = [row for line in listing.stdout.splitlines() if len(row := line.split(", ")) == 4]
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(card[0] for card in cards))
    gpus = []
    for label in map(str.strip, allowed.split(",")):
        named = (
            c for c in cards if label == c[0] or (label[:4] == "GPU-" and c[1].startswith(label))
        )
        card = next(iter(cards) if label.startswith("MIG-") else named, None)
        if card is None:  # CUDA, too, stops at the first entry that names no card
            break
        gpus.append(Gpu(label, card[2], card[3]))
    return gpus


@dataclass(frozen=True)
class Lease:
    threads: int  # for each rank
    cores: int
    gpus: tuple[str, ...]


class Pool:
    """A step's thread count never depends on what else runs, so neither do its results."""

    def __init__(self, cores: int, gpus: Sequence[Gpu]) -> None:
        self.cores, self.gpus = cores, [gpu.label for gpu in gpus]
        self.free_cores, self.free_gpus = cores, set(self.gpus)

    def lacks(self, step: Step) -> str:
        """Why this machine can never run the step; empty if it can."""
        needed = len(step.gpus) if step.any_gpus else max(step.gpus, default=-1) + 1
        if needed <= len(self.gpus):
            return ""
        return f"needs {needed} GPUs, and has {len(self.gpus)}" if self.gpus else "no GPU here"

    def take(self, step: Step) -> Lease | None:
        threads = min(step.threads or max(self.cores // step.ranks, 1), self.cores)
        cores = min(threads * step.ranks, self.cores)
        candidates = self.gpus if step.any_gpus else [self.gpus[place] for place in step.gpus]
        gpus = [label for label in candidates if label in self.free_gpus][: len(step.gpus)]
        if cores > self.free_cores or len(gpus) < len(step.gpus):
            return None
        self.free_cores -= cores
        self.free_gpus -= set(gpus)
        return Lease(threads, cores, tuple(gpus))

    def give_back(self, lease: Lease) -> None:
        self.free_cores += lease.cores
        self.free_gpus |= set(lease.gpus)
