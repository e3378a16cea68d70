"""What we change on purpose: in the runs that measure noise, and for `prove`."""

from __future__ import annotations

import math
import os
from typing import Any, Callable, NamedTuple

import numpy as np

from .. import NUDGE_VARIABLE, VARIANT_VARIABLE
from ..fingerprint import private_generator
from ..values import framework_of

EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
# Other kernels flip the last bit of few half-precision values, so few are perturbed.
HALF_PRECISION_SHARE = 1 / 64
SCRAMBLED_WEIGHTS = 0.03
SCRAMBLED_SCALE = 0.9


class Variant(NamedTuple):
    ulps: int = 0  # by which each weight moves, in units of the last place
    seed: int = 0
    plain_kernels: int = 0
    scrambled: int = 0  # the model answers wrongly, which shows what in the results it decides

    @property
    def perturbs(self) -> bool:
        return bool(self.ulps or self.scrambled)

    def factors(self, shape: tuple[int, ...], dtype: str) -> np.ndarray:
        """To multiply an array by. They are the same on every rank."""
        random = private_generator([self.seed, math.prod(shape) % 2**32])
        signs = np.asarray(random.randint(0, 2, shape, np.int8) * 2 - 1)
        change = self.ulps * EPSILON[dtype]
        if self.scrambled:
            change = SCRAMBLED_WEIGHTS
        elif "16" in dtype:
            change = EPSILON[dtype]
            signs = np.where(random.random_sample(shape) < HALF_PRECISION_SHARE, signs, 0)
        factors: Any = signs.astype(np.float64 if dtype == "float64" else np.float32)
        factors *= change  # in place, as the parameter may be large
        factors += 1
        return factors

    def perturbed_input(self, value: Any) -> Any:
        """An engine's weights are out of reach, so its input is moved in their place."""
        if not (self.ulps and isinstance(value, np.ndarray) and value.ndim > 1):
            return value
        if value.dtype.name not in EPSILON:
            return value
        factors = self._replace(ulps=1).factors(value.shape, value.dtype.name)
        return (value * factors).astype(value.dtype)


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value, with each floating-point array in it changed."""
    if isinstance(value, np.ndarray):
        return change(value).astype(value.dtype) if value.dtype.kind == "f" else value
    if framework_of(value):
        return change(value) if value.is_floating_point() else value
    if isinstance(value, dict):
        for key in list(value):
            value[key] = _changed(value[key], change)
    elif isinstance(value, (list, tuple)):
        items = [_changed(item, change) for item in value]
        return getattr(value, "_make", type(value))(items)
    return value


def scrambled(value: Any) -> Any:
    """Each class gets its neighbour's score, so that answers change and stay well-formed."""

    def scramble(array: Any) -> Any:
        if len(array.shape) and array.shape[-1] > 1:
            array = np.roll(array, 1, -1) if isinstance(array, np.ndarray) else array.roll(1, -1)
        return array * SCRAMBLED_SCALE

    return _changed(value, scramble)


def nudged(value: Any) -> Any:
    return _changed(value, lambda array: array * float(_NUDGE_FACTOR))


VARIANT = Variant(*map(int, filter(None, os.environ.get(VARIANT_VARIABLE, "").split(","))))
_NUDGE_FACTOR, _, NUDGED_LAYER = os.environ.get(NUDGE_VARIABLE, "").partition(",")
