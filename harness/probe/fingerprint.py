"""A few numbers that stand for a large array, and move when any of its values moves."""

import math
from functools import lru_cache

import numpy as np

SIZE = 8
FOLD = 4093  # a prime, so that no axis of a usual size lines up with it
MAX_VALUE = 1e15


@lru_cache(maxsize=256)
def _weights(count: int) -> np.ndarray:
    # RandomState's stream is frozen across NumPy versions, unlike Generator's.
    weights = np.random.RandomState(count % 2**32).standard_normal(math.ceil(count / SIZE) * SIZE)
    return (weights / math.sqrt(len(weights) / SIZE)).astype(np.float32).reshape(-1, SIZE)


def fingerprints(rows: np.ndarray) -> np.ndarray:
    """[N, ...] to [N, SIZE + 1]: each row's root mean square, and SIZE random projections.

    Every place has its own weight, so values that change places show, as sums and norms would
    not. The projections are scaled to be of the size of a typical value.
    """
    flat = rows.reshape(len(rows), -1)
    weights = _weights(flat.shape[1])
    padded = np.pad(flat, ((0, 0), (0, weights.size - flat.shape[1]))).reshape(len(rows), -1, SIZE)
    projections = np.einsum("nks,ks->ns", padded, weights, dtype=np.float64)
    size = np.sqrt(np.einsum("nk,nk->n", flat, flat, dtype=np.float64) / flat.shape[1])
    return np.column_stack([size, projections]).astype(np.float32)


def fingerprint(array: np.ndarray) -> np.ndarray:
    return np.asarray(fingerprints(array[None])[0])


def _folded(rows: np.ndarray) -> np.ndarray:
    """[N, any] to [N, at most FOLD]. A weight for each place of a large array would cost too much.

    Each stretch of FOLD values gets one weight, and `fingerprints` one to each place within it.
    """
    stretches, rest = divmod(rows.shape[1], FOLD)
    if not stretches:
        return rows
    weights = _weights((stretches + 1) * SIZE)[:, 0].astype(rows.dtype)
    whole = rows[:, : stretches * FOLD].reshape(len(rows), stretches, FOLD)
    folded = np.einsum("nsf,s->nf", whole, weights[:-1])
    folded[:, :rest] += rows[:, stretches * FOLD :] * weights[-1]
    return np.asarray(folded)


def _root_mean_squares(rows: np.ndarray) -> np.ndarray:
    """Short sums in the array's own type, and then one in float64."""
    whole = rows.shape[1] // FOLD * FOLD
    stretches = rows[:, :whole].reshape(len(rows), whole // FOLD, FOLD)
    total = np.einsum("nsf,nsf->ns", stretches, stretches).sum(1, dtype=np.float64)
    total += np.einsum("nf,nf->n", rows[:, whole:], rows[:, whole:], dtype=np.float64)
    return np.asarray(np.sqrt(total / rows.shape[1]))


def summaries(rows: np.ndarray) -> np.ndarray:
    """[N, ...] to [N, SIZE + 1], quickly: each row's size, and its projections over that size.

    So the first number moves when the values grow, and the others when their pattern changes.
    """
    if not rows.size:
        return np.zeros((len(rows), SIZE + 1))
    flat = rows.reshape(len(rows), -1)
    flat = flat.astype(np.float64 if flat.dtype.itemsize > 4 else np.float32, copy=False)
    with np.errstate(all="ignore"):
        sizes = _root_mean_squares(flat)
        if not (sizes < MAX_VALUE).all():  # masks hold infinity, or the largest float
            marked = np.nan_to_num(flat, nan=0.5, posinf=MAX_VALUE, neginf=-MAX_VALUE)
            flat = np.where(np.abs(marked) < MAX_VALUE, marked, np.sign(marked))
            sizes = _root_mean_squares(flat)
        scaled = _folded(flat) / np.where(sizes, sizes, 1)[:, None]
    return np.column_stack([sizes, fingerprints(scaled)[:, 1:]])
