"""Building a listing: which values depend on the input, and on which others."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ..fingerprint import measure
from ..watch.measuring import host_values
from . import Value

MAX_VALUES = 20_000
# These take only the shape of their input. What follows from that is a constant to a converter.
_SHAPE_ONLY = re.compile(r"^(shape(64)?|size|numel|new_\w+|\w+_like)$", re.IGNORECASE)


def as_array(value: Any) -> np.ndarray:
    """It may be the tensor's own memory."""
    return host_values(value).reshape(tuple(value.shape))


def fingerprint_of(array: np.ndarray) -> list[float]:
    return measure(array)[0]


def relative_error(ours: np.ndarray, expected: np.ndarray) -> float:
    """Infinite for another shape, or a NaN."""
    if ours.shape != expected.shape:
        return math.inf
    if not ours.size:
        return 0.0
    wide = expected.astype(np.float64)
    error = math.sqrt(np.square(ours - wide).mean() / max(np.square(wide).mean(), 1e-30))
    return math.inf if math.isnan(error) else error


class Flow:
    """Each value has a key, such as its name in the graph, by which later operators refer to it."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.places: dict[Hashable, int] = {}

    def parents(self, keys: Iterable[Hashable]) -> list[int]:
        return sorted({self.places[key] for key in keys if key in self.places})

    def add(self, key: Hashable, array: np.ndarray, op: str, parents: list[int], name: str) -> None:
        """A constant is left out."""
        if op and (not parents or not array.size or _SHAPE_ONLY.match(op)):
            self.places.pop(key, None)
            return
        if len(self.values) >= MAX_VALUES:
            raise OverflowError(f"one call computes over {MAX_VALUES:,} values")
        self.places[key] = len(self.values)
        self.values.append(Value(op, list(array.shape), fingerprint_of(array), parents, name))
