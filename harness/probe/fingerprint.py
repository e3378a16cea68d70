"""Nine numbers that stand for an array, and move when any of its values moves.

The first is its size, the root mean square. The others are its pattern: random projections, in
which every place has its own weight, so that values which swap places show too.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Callable, Iterable

import numpy as np

PROJECTIONS = 8
WIDTH = 1 + PROJECTIONS
FOLD = 4093  # a prime, so that no axis of a usual size lines up with it
MAX_VALUE = 1e15
BLOCK = 128 * FOLD  # values that are converted or copied at once


def private_generator(seed: int | list[int]) -> np.random.RandomState:
    """Its stream is frozen across NumPy versions, and making it draws nothing from the program."""
    generator = np.random.RandomState(np.random.MT19937(0))
    generator.seed(seed)
    return generator


@lru_cache(maxsize=512)
def _weights(count: int) -> np.ndarray:
    """[places / PROJECTIONS, PROJECTIONS], scaled so that a projection is like a typical value."""
    rows = math.ceil(count / PROJECTIONS)
    weights = private_generator(count % 2**32).standard_normal(rows * PROJECTIONS)
    return (weights / math.sqrt(rows)).astype(np.float32).reshape(rows, PROJECTIONS)


@lru_cache(maxsize=64)
def _wide_weights(count: int) -> np.ndarray:
    return _weights(count).astype(np.float64)


def project(flat: np.ndarray) -> np.ndarray:
    weights = (_wide_weights if len(flat) <= FOLD else _weights)(len(flat))
    padded = np.zeros(weights.size)
    padded[: len(flat)] = flat
    return np.asarray(np.einsum("ks,ks->s", padded.reshape(weights.shape), weights))


def stretch_weights(count: int) -> np.ndarray:
    """A weight for each place of a large array would cost too much. So each stretch of FOLD values
    gets one weight, and the weighted stretches are added up before they are projected."""
    return _weights((count // FOLD + 1) * PROJECTIONS)[:, 0]


def _folded(flat: np.ndarray, weights: np.ndarray) -> np.ndarray:
    stretches, rest = divmod(len(flat), FOLD)
    weights = weights.astype(flat.dtype)
    whole = flat[: stretches * FOLD].reshape(stretches, FOLD)
    folded = np.einsum("sf,s->f", whole, weights[:stretches])
    folded[:rest] += flat[stretches * FOLD :] * weights[stretches]
    return np.asarray(folded)


def squares_in(stretches: np.ndarray) -> float:
    return float(np.einsum("sf,sf->s", stretches, stretches).sum(dtype=np.float64))


def sum_of_squares(flat: np.ndarray) -> float:
    """Short sums in the array's own type, and then one in float64. BLAS would start threads."""
    whole = len(flat) // FOLD * FOLD
    rest = flat[whole:].astype(np.float64)
    total = float(np.einsum("f,f->", rest, rest))
    if whole:
        total += squares_in(flat[:whole].reshape(-1, FOLD))
    return total


def as_floats(array: np.ndarray) -> np.ndarray:
    wide = array.dtype.itemsize > 4
    return array.reshape(-1).astype(np.float64 if wide else np.float32, copy=False)


def from_parts(size: float, projections: np.ndarray) -> list[float]:
    return [size, *(projections / (size or 1)).tolist()]


def _marked(flat: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Masks hold infinity, or the largest float. Those become 1 or -1, and a NaN 0.5."""
    marked = np.nan_to_num(flat, nan=0.5, posinf=MAX_VALUE, neginf=-MAX_VALUE)
    marked = np.where(np.abs(marked) < MAX_VALUE, marked, np.sign(marked))
    return marked, int(np.isnan(flat).sum()), int(np.isinf(flat).sum())


def measure(array: np.ndarray, fold: bool = True) -> tuple[list[float], int, int]:
    """The fingerprint, with the pattern divided by the size; and the NaNs and infinities."""
    if not array.size:
        return [0.0] * WIDTH, 0, 0
    flat = as_floats(array)
    if len(flat) == 1 and 1 / MAX_VALUE < abs(value := flat.item()) < MAX_VALUE:  # as a loss is
        weight = _wide_weights(1).item(0)
        return [abs(value), value * weight / abs(value), *[0.0] * (PROJECTIONS - 1)], 0, 0
    nans = infinities = 0
    with np.errstate(all="ignore"):
        size = math.sqrt(sum_of_squares(flat) / flat.size)
        if not size < MAX_VALUE:
            flat, nans, infinities = _marked(flat)
            size = math.sqrt(sum_of_squares(flat) / flat.size)
        if fold and len(flat) >= FOLD:
            flat = _folded(flat, stretch_weights(len(flat)))
        return from_parts(size, project(flat)), nans, infinities


def measure_blocks(
    blocks: Callable[[], Iterable[np.ndarray]], count: int, marks: bool = False
) -> tuple[list[float], int, int]:
    """What `measure` gives, for `count` floats that come BLOCK at a time."""
    with np.errstate(all="ignore"):
        if count <= BLOCK:
            return measure(next(iter(blocks()), np.zeros(0)))
        weights = stretch_weights(count)
        folded = np.zeros(FOLD, np.float32)
        squares = 0.0
        nans = infinities = 0
        for number, block in enumerate(blocks()):
            block, more_nans, more_infinities = _marked(block) if marks else (block, 0, 0)
            nans += more_nans
            infinities += more_infinities
            squares += sum_of_squares(block)
            # The sum so far goes first, so that it rounds as it would in one piece.
            own = np.concatenate([[1], weights[number * BLOCK // FOLD :]])
            folded = _folded(np.concatenate([folded, block]), own)
        size = math.sqrt(squares / count)
        if not (size < MAX_VALUE or marks):
            return measure_blocks(blocks, count, marks=True)
        return from_parts(size, project(folded)), nans, infinities


def fingerprint(array: np.ndarray) -> np.ndarray:
    """In the form that `tensors.npz` holds: in the array's own units, and NaN if it has one."""
    (size, *pattern), nans, infinities = measure(array, fold=False)
    return np.array([1, *pattern], np.float32) * np.float32(math.nan if nans + infinities else size)


def fingerprints(rows: np.ndarray) -> np.ndarray:
    return np.stack([fingerprint(row) for row in rows])
