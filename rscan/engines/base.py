"""What every engine offers."""

import math
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rscan.config.spec import ModelSpec
from rscan.export.convert import export_model, in_own_process
from rscan.export.folder import Export, open_export
from tipc_common.errors import InputError

Layers = dict[str, list[np.ndarray]]  # each named output, once for every time it was computed


@dataclass(frozen=True)
class Options:
    gpu: bool | None = False  # True demands a GPU, and None takes one if it is there
    precision: str = "fp32"
    threads: int | None = None
    onednn: bool = True
    tensorrt_batch: int = 0  # turns TensorRT on, for batches up to this size
    images: float = math.inf  # how many it will read, if that is known


class Engine(ABC):
    """A subclass overrides `from_checkpoint`, `from_export` or both."""

    title: ClassVar[str]
    precisions: ClassVar[dict[str, tuple[str, ...]]]  # by device
    reads_onnx: ClassVar[bool] = False
    cpu_batch = 8  # no result depends on the batch size, and on a CPU larger ones only cost memory
    spec: ModelSpec
    runtime: dict[str, Any]

    @classmethod
    def from_checkpoint(cls, prefix: str | Path, spec: ModelSpec, options: Options) -> "Engine":
        """By way of a temporary export."""
        if options.precision == "int8":
            raise InputError("int8 needs calibration: export it, then name that with --export")
        with tempfile.TemporaryDirectory() as scratch:
            in_own_process(export_model, prefix, spec, Path(scratch), cls.reads_onnx)
            return cls.from_export(open_export(Path(scratch)), options)

    @classmethod
    def from_export(cls, export: Export, options: Options) -> "Engine":
        raise InputError(f"{cls.title} runs no export; --export needs --engine paddle or onnx")

    @abstractmethod
    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        """Float32 logits [N, max_length, classes], zero after each sample's end token."""

    def trace(self, images: np.ndarray, valid_ratio: np.ndarray) -> tuple[np.ndarray, Layers]:
        raise InputError("only --engine eager shows its layers")

    def check_precision(self, precision: str, on_gpu: bool) -> None:
        device = "gpu" if on_gpu else "cpu"
        if precision not in self.precisions[device]:
            offered = " ".join(self.precisions[device])
            raise InputError(
                f"{self.title} has no {precision} on the {device.upper()}; it has {offered}"
            )
