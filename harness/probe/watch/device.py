"""Measuring a tensor where it lies. The few values that come of it are copied later, together."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Callable, List, Tuple

import numpy as np

from ..fingerprint import FOLD, MAX_VALUE, from_parts, measure, project, stretch_weights
from .framework import Framework

STRETCHES_AT_ONCE = 1024  # which bounds the memory that measuring takes on the device
MAX_WAITING = 1 << 21  # values

Fetch = Callable[[], np.ndarray]
Fingerprint = Tuple[List[float], int, int]  # with the counts of NaNs and infinities


class Transfers:
    """Small tensors that wait on their devices. Asking for one fetches all, with a copy for each
    device and type."""

    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._waiting: dict[tuple[Framework, str, str], list[list[Any]]] = defaultdict(list)
        self.size = 0

    def add(self, framework: Framework, flat: Any) -> Fetch:
        """Nothing else may write to the tensor."""
        if self.size > 2 * MAX_WAITING:
            self._copy()
        holder = [flat]
        self._waiting[framework, framework.device(flat), framework.dtype(flat)].append(holder)
        self.size += flat.shape[0]

        def fetch() -> np.ndarray:
            if not isinstance(holder[0], np.ndarray):
                self._copy()
            return np.asarray(holder[0])

        return fetch

    def _copy(self) -> None:
        waiting = self._waiting
        self._forget()
        for (framework, _, _), holders in waiting.items():
            tensors = [holder[0] for holder in holders]
            joined = framework.host_values(framework.module.concat(tensors))
            ends = np.cumsum([tensor.shape[0] for tensor in tensors])
            for holder, values in zip(holders, np.split(joined, ends[:-1])):
                holder[0] = values.copy()


TRANSFERS = Transfers()


_weights_by_place: dict[tuple[str, int], Any] = {}


def _weights_beside(framework: Framework, flat: Any) -> Any:
    """Kept, as a copy to the device waits for it too."""
    place = framework.module.__name__ + framework.device(flat), flat.shape[0] // FOLD
    if place not in _weights_by_place:
        if len(_weights_by_place) >= 512:
            _weights_by_place.clear()
        _weights_by_place[place] = framework.like(flat, stretch_weights(flat.shape[0])[:, None])
    return _weights_by_place[place]


def _sums(framework: Framework, block: Any, weights: Any) -> list[Any]:
    """Over the stretches: weighted values, squares, NaNs and infinities.

    What is not finite is marked as on the host, but always, since asking would wait.
    """
    module = framework.module
    block = framework.as_float32(block)
    is_nan = module.isnan(block)
    mark = module.where(is_nan, module.full_like(block, 0.5), module.sign(block))
    marked = module.where(block.abs() < MAX_VALUE, block, mark)
    counts = (framework.as_float32(found) for found in (is_nan, module.isinf(block)))
    return [part.sum(0) for part in (marked * weights, marked * marked, *counts)]


def fingerprint_later(framework: Framework, plain: Any) -> Callable[[], Fingerprint]:
    module = framework.module
    flat = plain.reshape([-1])
    count = flat.shape[0]
    if count <= 4 * FOLD:
        is_wide = framework.dtype(flat).endswith("64")
        fetch = TRANSFERS.add(framework, (flat if is_wide else framework.as_float32(flat)).clone())
        return lambda: measure(fetch())
    weights = _weights_beside(framework, flat)
    totals: Any = 0
    for start in range(0, count, STRETCHES_AT_ONCE * FOLD):
        block = framework.as_float32(flat[start : start + STRETCHES_AT_ONCE * FOLD])
        if lacking := -block.shape[0] % FOLD:
            block = module.concat([block, module.zeros_like(framework.as_float32(flat[:lacking]))])
        block = block.reshape([-1, FOLD])
        own = weights[start // FOLD : start // FOLD + block.shape[0]]
        totals = totals + module.concat(_sums(framework, block, own))
    fetch = TRANSFERS.add(framework, totals)

    def finish() -> Fingerprint:
        folded, squares, nans, infinities = fetch().astype(np.float64).reshape(4, FOLD)
        values = from_parts(math.sqrt(squares.sum() / count), project(folded))
        return values, int(nans.sum()), int(infinities.sum())

    return finish


def survey_later(
    framework: Framework, flats: Sequence[Any], strides: Sequence[int], with_squares: bool
) -> Callable[[], tuple[float, list[np.ndarray]]]:
    """The sum of the squares of tensors of one device, and every so many values of each."""
    samples = [framework.as_float32(flat[::stride]) for flat, stride in zip(flats, strides)]
    ends = np.cumsum([sample.shape[0] for sample in samples])
    norms = [framework.norms(flats)] if with_squares else []
    fetch = TRANSFERS.add(framework, framework.module.concat([*samples, *norms]))

    def finish() -> tuple[float, list[np.ndarray]]:
        *found, sizes = np.split(fetch(), ends)
        return float(np.square(sizes, dtype=np.float64).sum()), found

    return finish
