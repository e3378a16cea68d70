"""The cores and GPUs of this machine, and which step holds which."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.plan.model import Step


@dataclass(frozen=True)
class Lease:
    threads: int  # for each rank
    cores: int
    gpus: tuple[str, ...]


class Pool:
    """A step's thread count never depends on what else runs, so neither do its results."""

    def __init__(self, cores: int, gpus: Sequence[str]) -> None:
        self.cores = cores
        self.gpus = gpus
        self.free_cores = cores
        self.free_gpus = set(gpus)

    def lacks(self, step: Step) -> str:
        """Why this machine can never run the step; empty if it can."""
        needed = len(step.gpus) if step.any_gpus else max(step.gpus, default=-1) + 1
        if needed <= len(self.gpus):
            return ""
        reason = f"needs {needed} GPUs, and has {len(self.gpus)}" if self.gpus else "no GPU here"
        return f"{reason}; --on-cpu plans it for the CPU" if step.driver else reason

    def offer(self, step: Step) -> Lease | None:
        threads = min(step.threads or max(self.cores // step.ranks, 1), self.cores)
        cores = min(threads * step.ranks, self.cores)
        candidates = self.gpus if step.any_gpus else [self.gpus[place] for place in step.gpus]
        gpus = [label for label in candidates if label in self.free_gpus][: len(step.gpus)]
        if cores > self.free_cores or len(gpus) < len(step.gpus):
            return None
        return Lease(threads, cores, tuple(gpus))

    def take(self, lease: Lease) -> None:
        self.free_cores -= lease.cores
        self.free_gpus -= set(lease.gpus)

    def give_back(self, lease: Lease) -> None:
        self.free_cores += lease.cores
        self.free_gpus |= set(lease.gpus)
