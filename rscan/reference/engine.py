"""The PyTorch reference as an engine. It needs no Paddle."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from harness.probe.gpu import torch_trials
from rscan import runtime
from rscan.config.spec import ModelSpec
from rscan.engines.base import Engine, Options
from rscan.model.checkpoint import Checkpoint, load_checkpoint
from rscan.reference.network import Reference
from rscan.reference.weights import load_weights

AUTOCAST = {"fp16": torch.float16, "bf16": torch.bfloat16}


def start_torch(gpu: bool | None, precision: str = "fp32") -> tuple[str, str]:
    """Set PyTorch up to repeat itself. Returns the device, and the precision that will run."""
    torch.set_num_threads(runtime.cpu_threads())
    torch.backends.cudnn.deterministic = True
    if not runtime.choose_gpu(gpu, torch.cuda.is_available(), "PyTorch"):
        return "cpu", precision
    runtime.prepare_cuda(precision)
    runtime.check_card("PyTorch", torch_trials(torch))
    precision = runtime.precision_on_card(precision, torch.cuda.get_device_capability()[0])
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    return "cuda", precision


class ReferenceEngine(Engine):
    title = "the reference"
    precisions: ClassVar = {
        "cpu": ("fp64", "fp32", "bf16"),
        "gpu": ("fp64", "fp32", "tf32", "fp16", "bf16"),
    }

    @classmethod
    def from_checkpoint(cls, prefix: str | Path, spec: ModelSpec, options: Options) -> Engine:
        return cls(load_checkpoint(prefix), spec, options)

    def __init__(self, checkpoint: Checkpoint, spec: ModelSpec, options: Options) -> None:
        self.device, precision = start_torch(options.gpu, options.precision)
        self.check_precision(precision, self.device == "cuda")
        self.spec = spec
        self.autocast = AUTOCAST.get(precision)
        self.dtype = torch.float64 if precision == "fp64" else torch.float32
        self.network = Reference(spec)
        load_weights(self.network, checkpoint)
        self.network.to(self.device, self.dtype).eval()
        self.runtime = runtime.describe("reference", self.device == "cuda", precision)

    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            with torch.autocast(self.device, self.autocast, enabled=bool(self.autocast)):
                features = self.network.backbone(torch.tensor(images).to(self.device, self.dtype))
            ratios = torch.tensor(valid_ratio).to(self.device)
            logits = self.network.read(features.to(self.dtype), ratios).float().cpu().numpy()
        logits[~self.spec.charset.live_steps(logits)] = 0
        return np.pad(logits, ((0, 0), (0, self.spec.max_length - logits.shape[1]), (0, 0)))
