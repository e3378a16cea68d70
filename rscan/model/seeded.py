"""Repeatable, untrained weights, scaled so that the logits are far from flat."""

import re
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from rscan.model.checkpoint import Weights


def _draw(name: str, shape: Sequence[int]) -> np.ndarray:
    # Both of Paddle's names for one LSTM weight must give the same values.
    name = re.sub(r"\.(\d+)\.cell\.(\w+)$", r".\2_l\1", name)
    random = np.random.RandomState(zlib.crc32(name.encode()))
    if name.endswith("_variance"):
        return random.uniform(0.75, 1.25, shape)
    if len(shape) == 1 and name.endswith("weight"):
        damping = 0.3 if re.search(r"\d\.bn2", name) else 1.0
        return random.uniform(0.7, 1.0, shape) * damping
    if len(shape) == 1:
        return random.normal(0, 0.1, shape)
    if len(shape) == 4:
        return random.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)
    if "embedding" in name:
        return random.normal(0, 1, shape)
    return random.normal(0, 3 / shape[0] ** 0.5, shape)


def seeded_weights(shapes: Mapping[str, Sequence[int]]) -> Weights:
    return {name: _draw(name, shape).astype(np.float32) for name, shape in shapes.items()}
