"""Muon for the hidden matrices and convolutions, AdamW for the rest.

PyTorch's own Muon takes no kernels, and computes in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05
EDGES = ("tokens.", "positions.", "classify.", "backbone.conv1_1.", "guide.")


def orthogonalised(matrix: Tensor) -> Tensor:
    """Pushes every singular value towards one, by five Newton-Schulz steps.

    They are taken on the Gram matrix, which for a kernel is a ninth of the size.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    gram = matrix @ matrix.T
    product = identity = torch.eye(len(gram), device=gram.device)
    gram = gram + 1e-6 * identity  # an eigenvalue that rounding made negative would blow up
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        product = factor @ product
        gram = factor @ gram @ factor
    return product @ matrix


class Optimisers:
    def __init__(self, named: Mapping[str, nn.Parameter]) -> None:
        hidden = {n: p for n, p in named.items() if p.ndim > 1 and not n.startswith(EDGES)}
        rest = [parameter for name, parameter in named.items() if name not in hidden]
        self.hidden = list(hidden.values())
        self.momenta = [torch.zeros_like(parameter) for parameter in self.hidden]
        self.adam = torch.optim.AdamW(rest, weight_decay=0.0, betas=(0.9, 0.99), fused=True)

    def step(self, rate: float, pool: Executor) -> None:
        @torch.no_grad()
        def move(parameter: Tensor, momentum: Tensor) -> None:
            assert parameter.grad is not None
            momentum.lerp_(parameter.grad, 1 - MOMENTUM)
            update = orthogonalised(parameter.grad.lerp(momentum, MOMENTUM).flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # the size of AdamW's usual step
            parameter.mul_(1 - rate * WEIGHT_DECAY)
            parameter.sub_(update.reshape(parameter.shape), alpha=rate * size)

        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        list(pool.map(move, self.hidden, self.momenta))

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self.momenta, "adam": self.adam.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.adam.load_state_dict(state["adam"])
        for momentum, stored in zip(self.momenta, state["momenta"], strict=True):
            momentum.copy_(stored)
