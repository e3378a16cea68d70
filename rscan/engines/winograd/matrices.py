"""The method along one axis: polynomials are evaluated at some points, and interpolated back."""

from math import ceil
from typing import NamedTuple

import numpy as np

# A tile of n places takes the first n + 1, and infinity. More would round too coarsely.
POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)


class Axis(NamedTuple):
    sources: np.ndarray  # [places that a tile reads, tiles]: each one's place, or -1 in the padding
    into: np.ndarray  # [points, places that a tile reads]
    for_kernel: np.ndarray  # [points, 3]
    back: np.ndarray  # [places that a tile gives, points]

    @property
    def points(self) -> int:
        return len(self.into)

    @property
    def tiles(self) -> int:
        return int(self.sources.shape[1])


def _evaluation(points: int, terms: int) -> np.ndarray:
    finite = np.vander(POINTS[: points - 1], terms, increasing=True)
    return np.vstack([finite, np.eye(terms)[-1]])


def axis(length: int, largest_tile: int) -> Axis:
    tiles = ceil(length / largest_tile)
    tile = ceil(length / tiles)
    points = tile + 2
    sources = np.add.outer(np.arange(-1, tile + 1), np.arange(tiles) * tile)
    sources[sources >= length] = -1
    is_read = (sources >= 0).any(1)  # a single tile need not read the padding
    into = np.linalg.inv(_evaluation(points, points)).T[:, is_read].astype(np.float32)
    back = _evaluation(points, tile).T.astype(np.float32)
    return Axis(sources[is_read], into, _evaluation(points, 3), back)


def moved_kernel(kernel: np.ndarray, rows: Axis, columns: Axis) -> np.ndarray:
    """[outputs, inputs, 3, 3] to [rows.points, columns.points, inputs, outputs]."""
    outputs, inputs = kernel.shape[:2]
    both = np.kron(rows.for_kernel, columns.for_kernel).astype(np.float32)
    moved = both @ kernel.transpose(2, 3, 1, 0).reshape(9, -1)
    return np.asarray(moved).reshape(rows.points, columns.points, inputs, outputs)
