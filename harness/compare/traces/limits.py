"""Each entry's limit, from runs that ought to agree."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from harness.compare.traces import Trace, errors_between

FACTOR = 10
AMPLIFIED_FACTOR = 3
MIN_LIMIT = 1e-5
MAX_LIMIT = 0.2  # beyond it, a gate would pass nearly anything
AFTER_BACKWARD = ("gradient", "update")


def _noise(base: Trace, others: Sequence[Trace]) -> np.ndarray:
    """The largest error of each entry; infinite if a run lacks it, or has another shape."""
    noise = np.zeros((len(base.entries), 2))
    for other in others:
        rows = {entry: row for row, entry in enumerate(other.entries)}
        found = np.array([rows.get(entry, -1) for entry in base.entries])
        errors = errors_between(other.values[found], base.values)
        noise = np.maximum(noise, np.where(found[:, None] < 0, np.inf, errors))
    return noise


def _pooled(limits: np.ndarray, base: Trace) -> np.ndarray:
    """A few runs underrate some entries' noise, so each borrows from those computed like it.

    An output is allowed the largest noise before it in its call. A gradient or a weight is
    allowed at least what most of its kind have.
    """
    groups = defaultdict(list)
    for row, entry in enumerate(base.entries):
        groups[entry.kind, entry.when.partition(", use")[0]].append(row)
    pooled = limits.copy()
    for (kind, _), rows in groups.items():
        own = limits[rows]
        if kind == "forward":
            shared = np.maximum.accumulate(np.where(own > MAX_LIMIT, 0, own))
        elif kind == "input":
            continue
        else:
            shared = np.quantile(np.minimum(own, 1e9), 0.75, axis=0)
        exact = np.array([base.entries[row].is_setting for row in rows])
        pooled[rows] = np.where(exact[:, None], own, np.maximum(own, shared))
    return pooled


def _allow_jumps(limits: np.ndarray, base: Trace, first: int) -> None:
    """From `first` on, noise comes in jumps, which a few runs may show in one measure only.

    A jump that changes an array's pattern can change its size as much, and whatever a gradient
    may do, the update that follows from it may do too.
    """
    rows = {(entry.kind, entry.name, entry.when): row for row, entry in enumerate(base.entries)}
    for row, entry in enumerate(base.entries[first:], first):
        if entry.kind == "update" and ("gradient", entry.name, entry.when) in rows:
            limits[row] = np.maximum(limits[row], limits[rows["gradient", entry.name, entry.when]])
        limits[row, 0] = max(limits[row, 0], min(limits[row, 1], MAX_LIMIT))


def measure_limits(
    base: Trace, others: Sequence[Trace], amplified: Sequence[Trace], trained_before: bool
) -> np.ndarray:
    """`amplified` runs moved the weights by far more than rounding does.

    Now and then rounding tips a ReLU or a pool, and gradients jump. Those runs make that frequent
    enough to be seen, and count for all that follows a backward pass.
    """
    limits = FACTOR * _noise(base, others)
    kinds = [entry.kind for entry in base.entries]
    first = next((row for row, kind in enumerate(kinds) if kind in AFTER_BACKWARD), len(kinds))
    first = 0 if trained_before else first
    limits[first:] = np.maximum(limits, AMPLIFIED_FACTOR * _noise(base, amplified))[first:]
    limits = np.maximum(_pooled(limits, base), MIN_LIMIT)
    _allow_jumps(limits, base, first)
    return np.where(limits > MAX_LIMIT, np.inf, limits)
