"""Ways to run the model, behind one interface. Each module imports its own framework."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rscan.spec import ModelSpec
from tipc_common.errors import InputError

Layers = dict[str, list[np.ndarray]]  # each named output, once for every time it was computed


class Engine(ABC):
    spec: ModelSpec
    runtime: dict[str, Any]

    @abstractmethod
    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        """Float32 logits [N, max_length, classes], zero after each sample's end token."""

    def trace(self, images: np.ndarray, valid_ratio: np.ndarray) -> tuple[np.ndarray, Layers]:
        raise InputError("only --engine eager shows its layers")


def check_precision(precision: str, engine: str, on_gpu: bool, offered: dict[str, str]) -> None:
    """`offered` lists the precisions of each device, separated by spaces."""
    device = "gpu" if on_gpu else "cpu"
    if precision not in offered[device].split():
        raise InputError(
            f"{engine} has no {precision} on the {device.upper()}; it has {offered[device]}"
        )
