"""`tolerances.json`: each limit, per precision, with the noise that was measured behind it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.checks.verdict import FAILED
from harness.records import Run
from tipc_common import atomic
from tipc_common.errors import InputError
from tipc_common.versioned import read_versioned

FORMAT = 1
# Float32 cannot promise agreement closer than this, however quiet the measured runs were.
LEAST_NOISE = 1e-6

Tolerances = dict[str, dict[str, Any]]  # by quantity/precision


def read_tolerances(path: Path) -> Tolerances:
    content = read_versioned(path, FORMAT)
    entries = content.get("tolerances")
    if not isinstance(entries, dict) or not all(
        isinstance(entry, dict)
        and isinstance(entry.get("limit"), int | float)
        and 0 <= entry["limit"] < math.inf
        for entry in entries.values()
    ):
        raise InputError(f"{path}: each entry under tolerances needs a finite limit")
    return entries


def _rounded_up(value: float) -> float:
    power = math.floor(math.log10(value))
    return next(v for lead in (1, 2, 3, 5, 10) if (v := float(f"{lead}e{power}")) >= value * 0.999)


def measure_noise(runs: Sequence[Run]) -> dict[str, list[float]]:
    """Every error that these runs saw, by tolerance. A red check is a finding, not noise."""
    errors = defaultdict(list)
    for run in runs:
        for step in run.records:
            for verdict in step.verdicts:
                unset = verdict.tolerance and verdict.limit is None and verdict.observed is not None
                if verdict.status == FAILED and not unset:
                    raise InputError(
                        f"{run.folder}: {step.name} failed {verdict.check}; find the cause first"
                    )
                if verdict.tolerance and verdict.observed is not None:
                    errors[verdict.tolerance].append(verdict.observed)
    if not errors:
        raise InputError("no check of these runs uses a stored tolerance")
    return errors


def with_noise(stored: Tolerances, errors: dict[str, list[float]], factor: float) -> Tolerances:
    measured = {
        name: {
            "limit": _rounded_up(factor * max(*seen, LEAST_NOISE)),
            "noise": float(f"{max(seen):.2g}"),
            "factor": factor,
            "comparisons": len(seen),
        }
        for name, seen in errors.items()
    }
    return dict(sorted((stored | measured).items()))


def write_tolerances(path: Path, tolerances: Tolerances) -> None:
    atomic.write_json(path, {"format": FORMAT, "tolerances": tolerances})
