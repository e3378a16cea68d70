"""Where each place of a feature map lies, in a table with one line for each.

The order is that in which tiles come out of a convolution: first the top left place of every
tile, then the place beside it, and so on. Tiles may reach past the map, and so add unused lines.
"""

import numpy as np

from rscan.engines.winograd.matrices import axis

# 6 by 5 needs 4.8 times fewer multiplications, and 6.2 times the kernels' memory.
TILE_HEIGHT = 6
TILE_WIDTH = 5


class Layout:
    def __init__(self, height: int, width: int) -> None:
        self.rows = axis(height, TILE_HEIGHT)
        self.columns = axis(width, TILE_WIDTH)
        shape = len(self.rows.back), len(self.columns.back), self.rows.tiles, self.columns.tiles
        self.size = int(np.prod(shape))
        by_place = np.arange(self.size).reshape(shape).transpose(2, 0, 3, 1)
        self.lines = by_place.reshape(shape[0] * shape[2], -1)[:height, :width]  # [H, W]

    def tiles(self) -> np.ndarray:
        """The lines that the tiles read, in that order too. Padding is the line after the last."""
        padded = np.pad(self.lines, (0, 1), constant_values=self.size)
        rows, columns = self.rows.sources, self.columns.sources
        return np.ravel(padded[rows[:, None, :, None], columns[None, :, None, :]])

    def ordered(self, values: np.ndarray) -> np.ndarray:
        """[H, W] indices, as one for each line."""
        result = np.zeros(self.size, np.int64)
        result[self.lines] = values
        return result
