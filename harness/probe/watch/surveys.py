"""Many tensors at a glance, cheaply enough for every step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Callable, NamedTuple

import numpy as np

from ..fingerprint import BLOCK, FOLD, squares_in, sum_of_squares
from .device import survey_later
from .framework import Framework
from .measuring import blocks_of
from .memory import stride_for, views_of

_NOTHING = np.zeros(0, np.float32)


class Survey(NamedTuple):
    squares: float  # the sum over all their values, if it was asked for
    samples: np.ndarray  # evenly spaced values of each
    lengths: tuple[int, ...]  # of each one's share of those; 0 for one that is missing


class Surveying(NamedTuple):
    length: int  # the count of all their values
    finish: Callable[[], Survey]
    waits: bool  # whether finishing waits for a device


def _survey_blocks(framework: Framework, plain: Any, with_squares: bool) -> tuple[float, Any]:
    stride = stride_for(math.prod(plain.shape))
    squares = 0.0
    samples = []
    for number, block in enumerate(blocks_of(framework, plain)):
        squares += sum_of_squares(block) if with_squares else 0
        samples.append(block[-number * BLOCK % stride :: stride].copy())
    return squares, np.concatenate(samples)


def survey(framework: Framework, tensors: Sequence[Any], with_squares: bool = True) -> Surveying:
    squares = 0.0
    length = 0
    samples = [_NOTHING] * len(tensors)
    rests = [_NOTHING]
    far: dict[str, dict[int, Any]] = {}
    for at, tensor in enumerate(tensors):
        if tensor is None:
            continue
        if count := framework.simple_length(tensor):
            _, samples[at], stretches, rest = views_of(tensor, count)
            if with_squares:
                rests.append(rest)
                squares += squares_in(stretches) if count >= FOLD else 0
        else:
            plain = framework.plain(tensor)
            count = math.prod(plain.shape)
            if framework.on_host(plain):
                more, samples[at] = _survey_blocks(framework, plain, with_squares)
                squares += more
            elif count:
                far.setdefault(framework.device(plain), {})[at] = plain.reshape([-1])
        length += count
    if len(rests) > 1:
        wide = np.concatenate(rests).astype(np.float64)
        squares += float(np.einsum("f,f->", wide, wide))
    if not far:
        found = Survey(squares, np.concatenate(samples), tuple(map(len, samples)))
        return Surveying(length, lambda: found, waits=False)
    samples = [sample.copy() for sample in samples]
    begun = []
    for group in far.values():
        strides = [stride_for(flat.shape[0]) for flat in group.values()]
        finish_group = survey_later(framework, list(group.values()), strides, with_squares)
        begun.append((list(group), finish_group))

    @lru_cache(maxsize=1)
    def finish() -> Survey:
        total = squares
        for places, finish_group in begun:
            more, fetched = finish_group()
            total += more
            for at, sample in zip(places, fetched):
                samples[at] = sample
        return Survey(total, np.concatenate(samples), tuple(map(len, samples)))

    return Surveying(length, finish, waits=True)


def sample_of(framework: Framework, tensor: Any) -> np.ndarray:
    return survey(framework, [tensor], with_squares=False).finish().samples
