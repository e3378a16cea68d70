"""Paddle's dynamic graph: the reference for every other engine."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rscan import runtime
from rscan.config.spec import ModelSpec
from rscan.engines.base import Engine, Layers, Options
from rscan.model.checkpoint import load_checkpoint

if TYPE_CHECKING:
    from rscan.model.network import RobustScanner

AUTOCAST = {"fp16": "float16", "bf16": "bfloat16"}


class EagerEngine(Engine):
    title = "eager Paddle"
    precisions: ClassVar = {"cpu": ("fp32",), "gpu": ("fp32", "tf32", "fp16", "bf16")}

    def __init__(self, network: "RobustScanner", on_gpu: bool, options: Options) -> None:
        precision = options.precision
        self.check_precision(precision, on_gpu)
        precision = runtime.paddle_precision(precision, on_gpu)
        self.network = network
        self.spec = network.spec
        self.autocast = AUTOCAST.get(precision)
        self.runtime = runtime.describe("eager", on_gpu, precision, options.threads)

    @classmethod
    def from_checkpoint(cls, prefix: str | Path, spec: ModelSpec, options: Options) -> Engine:
        checkpoint = load_checkpoint(prefix)
        on_gpu = runtime.start_paddle(options.gpu, options.threads, options.precision)
        from rscan.model.network import trained_network

        return cls(trained_network(checkpoint, spec), on_gpu, options)

    def _read(
        self, images: np.ndarray, valid_ratio: np.ndarray, layers: Layers | None
    ) -> np.ndarray:
        import paddle

        def observe(name: str, value: Any) -> None:
            if layers is not None:
                layers[name].append(value.astype("float32").numpy())

        self.network.eval()
        halved = paddle.amp.auto_cast(bool(self.autocast), dtype=self.autocast or "float16")
        with paddle.no_grad():
            with halved:  # the head is a small part of the work, and its masks need float32
                features = self.network.backbone(paddle.to_tensor(images), observe)
            head = self.network.head
            memory = head.encode(features.astype("float32"), paddle.to_tensor(valid_ratio), observe)
            return np.asarray(head.read(memory, observe).numpy())

    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        return self._read(images, valid_ratio, None)

    def trace(self, images: np.ndarray, valid_ratio: np.ndarray) -> tuple[np.ndarray, Layers]:
        layers: Layers = defaultdict(list)
        return self._read(images, valid_ratio, layers), layers
