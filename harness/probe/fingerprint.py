"""A few numbers that stand for a large array, and move when any of its values moves."""

import math
from functools import lru_cache

import numpy as np

SIZE = 8


@lru_cache(maxsize=64)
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
