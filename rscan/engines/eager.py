"""Paddle's dynamic graph: the reference for every other engine."""

from collections import defaultdict

import numpy as np
import paddle

from rscan import runtime
from rscan.engines import Engine, Layers, check_precision
from rscan.model.backbone import Observer, unobserved
from rscan.model.network import RobustScanner

PRECISIONS = {"cpu": "fp32", "gpu": "fp32 tf32 fp16 bf16"}
AUTOCAST = {"fp16": "float16", "bf16": "bfloat16"}


class EagerEngine(Engine):
    def __init__(self, network: RobustScanner, on_gpu: bool, precision: str = "fp32") -> None:
        check_precision(precision, "eager Paddle", on_gpu, PRECISIONS)
        self.network, self.spec, self.autocast = network, network.spec, AUTOCAST.get(precision)
        self.runtime = runtime.describe("eager", on_gpu, precision)

    def _read(self, images: np.ndarray, valid_ratio: np.ndarray, observe: Observer) -> np.ndarray:
        self.network.eval()
        halved = paddle.amp.auto_cast(bool(self.autocast), dtype=self.autocast or "float16")
        with paddle.no_grad():
            with halved:  # the head is a small part of the work, and its masks need float32
                features = self.network.backbone(paddle.to_tensor(images), observe)
            head = self.network.head
            memory = head.remember(
                features.astype("float32"), paddle.to_tensor(valid_ratio), observe
            )
            return np.asarray(head.read(memory, observe).numpy())

    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        return self._read(images, valid_ratio, unobserved)

    def trace(self, images: np.ndarray, valid_ratio: np.ndarray) -> tuple[np.ndarray, Layers]:
        layers: Layers = defaultdict(list)

        def keep(name: str, value: paddle.Tensor) -> None:
            layers[name].append(value.astype("float32").numpy())

        return self._read(images, valid_ratio, keep), layers
