"""Inputs for an export that the program itself does not run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, Callable

import numpy as np

from ..fingerprint import private_generator
from ..values import framework_of
from .flow import as_array

# For a free batch axis and the other free axes, as a model may take only some sizes.
SIZES = ((2, 64), (1, 64), (1, 320), (1, 32), (1, 224))
_DTYPES = {"fp16": "float16", "fp32": "float32", "fp64": "float64"}


def is_spec(value: Any) -> bool:
    return type(value).__name__ == "InputSpec"


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The arguments, with each tensor, array or InputSpec changed."""
    if is_spec(value) or framework_of(value) or isinstance(value, np.ndarray):
        return change(value)
    if isinstance(value, dict):
        return {key: mapped(part, change) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return getattr(value, "_make", type(value))([mapped(part, change) for part in value])
    return value


def kept(arguments: Any) -> Any:
    """With copies of the tensors, which the program may go on to change."""
    return mapped(arguments, lambda one: one if is_spec(one) else as_array(one).copy())


def _drawn(spec: Any, batch: int, length: int, random: np.random.RandomState) -> np.ndarray:
    if not is_spec(spec):
        return np.asarray(spec)
    shape = [
        size if size is not None and size >= 0 else (length if axis else batch)
        for axis, size in enumerate(spec.shape)
    ]
    name = re.split(r"\W", str(spec.dtype).lower())[-1]
    dtype = np.dtype(_DTYPES.get(name, name))
    if len(shape) < 2:  # a length, a ratio or a scale
        return np.ones(shape, dtype)
    values = random.uniform(-1, 1, shape) if dtype.kind == "f" else random.randint(0, 2, shape)
    return np.asarray(values, dtype)


def inputs_for(arguments: Any) -> Iterator[Any]:
    """The exporter's examples as they are, and noise for each InputSpec, in several sizes."""
    random = private_generator(0)
    for batch, length in SIZES:
        yield mapped(arguments, partial(_drawn, batch=batch, length=length, random=random))


def nudged(arguments: Any, share: float) -> Any:
    random = private_generator(1)

    def nudge(array: np.ndarray) -> np.ndarray:
        moved = array * random.uniform(1 - share, 1 + share, array.shape)
        return np.asarray(moved, array.dtype) if array.dtype.kind == "f" else array

    return mapped(arguments, nudge)


def varied(arguments: Any) -> Any:
    """Another input of the same kind: noise of the same size, or the tokens in another order."""
    random = private_generator(2)

    def vary(array: np.ndarray) -> np.ndarray:
        if array.ndim < 2 or not array.size:
            return array
        if array.dtype.kind != "f":
            return np.roll(array, 1, axis=-1)
        return np.asarray(random.normal(array.mean(), array.std() or 1, array.shape), array.dtype)

    return mapped(arguments, vary)
