"""Winograd's method for training on a CPU, as matrix products that PyTorch can differentiate."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from rscan.engines.winograd.matrices import axis

TILE = 4
LEAST_CHANNELS = 64  # narrower layers spend more on moving tiles than they save


@cache
def _matrices(length: int) -> tuple[Tensor, Tensor, Tensor]:
    """For the places, the kernel and the way back. They move all tiles of an axis at once."""
    along = axis(length, TILE)
    is_source = along.sources[..., None] == np.arange(length)
    into = np.einsum("ps,stl->ptl", along.into, is_source).reshape(-1, length)
    back = np.einsum("op,ut->uopt", along.back, np.eye(along.tiles)).reshape(-1, len(into))
    into, for_kernel, back = (m.astype(np.float32) for m in (into, along.for_kernel, back[:length]))
    return torch.tensor(into), torch.tensor(for_kernel), torch.tensor(back)


def _moved(x: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """[H, W, rest] by a matrix along each of its first two axes."""
    x = torch.bmm(columns.expand(len(x), -1, -1), x)
    return (rows @ x.flatten(1)).unflatten(1, x.shape[1:])


class WinogradConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        n, inputs, height, width = x.shape
        rows, row_kernel, rows_back = _matrices(height)
        columns, column_kernel, columns_back = _matrices(width)
        both = torch.kron(row_kernel, column_kernel)
        kernel = both @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)
        tiles = _moved(x.permute(2, 3, 0, 1).reshape(height, width, -1), rows, columns)
        # The tiles that share a pair of points become the rows of one matrix.
        by_point = tiles.view(len(rows), len(column_kernel), -1)
        by_point = by_point.unflatten(0, (len(row_kernel), -1)).transpose(1, 2)
        products = by_point.reshape(len(both), -1, inputs) @ kernel.view(len(both), inputs, -1)
        products = products.view(*by_point.shape[:3], -1).transpose(1, 2)
        y = _moved(products.reshape(len(rows), len(columns), -1), rows_back, columns_back)
        y = y.view(height, width, n, -1).permute(2, 3, 0, 1)
        y = y.contiguous(memory_format=torch.channels_last)
        return y if self.bias is None else y + self.bias[:, None, None]


def use_winograd(network: nn.Module) -> None:
    for layer in network.modules():
        is_3_by_3 = isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3)
        if is_3_by_3 and min(layer.weight.shape[:2]) >= LEAST_CHANNELS:
            layer.__class__ = WinogradConv
