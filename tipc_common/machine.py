"""What the machine offers."""

import os
from functools import cache
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def cpu_facts() -> dict[str, str]:
    """The first processor's entry in /proc/cpuinfo; empty on systems without one."""
    listing = Path("/proc/cpuinfo")
    entry = listing.read_text().split("\n\n")[0] if listing.exists() else ""
    pairs = (line.partition(":") for line in entry.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}
