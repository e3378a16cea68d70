"""The method along one axis: polynomials are evaluated at some points, and interpolated back."""

from math import ceil
from typing import NamedTuple

import numpy as np

# A tile of n places takes the first n + 1, and infinity. More would round too coarsely.
POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)


class Axis(NamedTuple):
    """`into` and `back` serve the whole axis, so padding and cutting into tiles cost no copy."""

    points: int
    tiles: int
    into: np.ndarray  # [points * tiles, length]
    for_kernel: np.ndarray  # [points, 3]
    back: np.ndarray  # [length, points * tiles]


def _evaluation(points: int, terms: int) -> np.ndarray:
    finite = np.vander(POINTS[: points - 1], terms, increasing=True)
    return np.vstack([finite, np.eye(terms)[-1]])


def axis(length: int, largest_tile: int) -> Axis:
    tiles = ceil(length / largest_tile)
    tile = ceil(length / tiles)
    points = tile + 2
    into = np.zeros((points, tiles, tiles * tile + 2), np.float32)
    back = np.zeros((tiles * tile, points, tiles), np.float32)
    for number in range(tiles):
        start = number * tile
        into[:, number, start : start + points] = np.linalg.inv(_evaluation(points, points)).T
        back[start : start + tile, :, number] = _evaluation(points, tile).T
    unpadded = into[..., 1 : length + 1].reshape(-1, length)
    return Axis(points, tiles, unpadded, _evaluation(points, 3), back[:length].reshape(length, -1))


def moved_kernel(kernel: np.ndarray, rows: Axis, columns: Axis) -> np.ndarray:
    """[outputs, inputs, 3, 3] to [rows.points, 1, columns.points, inputs, outputs]."""
    outputs, inputs = kernel.shape[:2]
    both = np.kron(rows.for_kernel, columns.for_kernel).astype(np.float32)
    moved = both @ kernel.transpose(2, 3, 1, 0).reshape(9, -1)
    return np.asarray(moved).reshape(rows.points, 1, columns.points, inputs, outputs)
