"""A tensor's memory on the host as NumPy arrays, with no copy.

PyTorch's own numpy() would leave the tensor unresizable for good.
"""

from __future__ import annotations

import ctypes
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..fingerprint import FOLD

SAMPLED = 512  # values of each parameter, at every step
# A view that is kept may be allocated next to its tensor. When the tensor is freed, malloc then
# cannot reuse the gap for another of its size, so a large model's gradients would lie there twice.
MAX_CACHED_VALUES = 1 << 15


class Views(NamedTuple):
    flat: np.ndarray
    sample: np.ndarray
    stretches: np.ndarray  # the whole ones, of FOLD values each
    rest: np.ndarray


def stride_for(count: int) -> int:
    return -(-count // SAMPLED) | 1  # odd, so that a sample does not keep to one column


def memory_at(address: int, count: int, dtype: str, owner: Any = None) -> np.ndarray:
    memory: Any = (ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address)
    memory.owner = owner  # which lives as long as the array does
    return np.frombuffer(memory, dtype)


def _views_at(address: int, count: int) -> Views:
    flat = memory_at(address, count, "float32")
    whole = count // FOLD * FOLD
    return Views(flat, flat[:: stride_for(count)], flat[:whole].reshape(-1, FOLD), flat[whole:])


_cached_views_at = lru_cache(maxsize=1 << 12)(_views_at)


def views_of(tensor: Any, count: int) -> Views:
    """Of float32 values that lie in a row. They may be read only while the tensor lives."""
    return (_cached_views_at if count <= MAX_CACHED_VALUES else _views_at)(tensor.data_ptr(), count)
