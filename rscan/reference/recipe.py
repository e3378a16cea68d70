"""How the bundled model is trained: endless rendered words, on a schedule counted in steps."""

import logging
import time
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rscan.config.spec import ModelSpec
from rscan.data.images.preprocess import prepare
from rscan.data.synth import Renderer
from rscan.model.checkpoint import save_weights
from rscan.reference.network import Reference
from rscan.reference.weights import dump_weights
from tipc_common.errors import RunError

log = logging.getLogger(__name__)

PEAK_RATE = 4e-3
MOMENTUM = 0.95
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 100
DECAYING_SHARE = 0.7
REPORT_EVERY = 200


class RenderedBatches(torch.utils.data.Dataset[tuple[np.ndarray, ...]]):
    def __init__(self, renderer: Renderer, spec: ModelSpec, steps: int, size: int) -> None:
        self.renderer = renderer
        self.spec = spec
        self.steps = steps
        self.size = size

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        cv2.setNumThreads(0)
        samples = [self.renderer.sample(step * self.size + k) for k in range(self.size)]
        length = min(max(len(text) for _, text in samples) + 2, self.spec.max_length)
        targets = np.array([self.spec.charset.encode(text, length) for _, text in samples])
        return *prepare([image for image, _ in samples], self.spec), targets


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Pushes every singular value towards one, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Optimisers:
    """Muon for the hidden matrices and convolutions, AdamW for the rest.

    PyTorch's own Muon takes no kernels, and computes in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, network: Reference, guide: nn.Module) -> None:
        edges = ("tokens.", "positions.", "classify.", "backbone.conv1_1.")
        named = dict(network.named_parameters())
        hidden = {n: p for n, p in named.items() if p.ndim > 1 and not n.startswith(edges)}
        rest = [p for name, p in named.items() if name not in hidden] + list(guide.parameters())
        self.momenta = [(parameter, torch.zeros_like(parameter)) for parameter in hidden.values()]
        self.adam = torch.optim.AdamW(rest, weight_decay=0.0, betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        for parameter, momentum in self.momenta:
            assert parameter.grad is not None
            momentum.lerp_(parameter.grad, 1 - MOMENTUM)
            update = _orthogonalised(parameter.grad.lerp(momentum, MOMENTUM).flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # the size of AdamW's usual step
            parameter.mul_(1 - rate * WEIGHT_DECAY)
            parameter.sub_(update.reshape(parameter.shape), alpha=rate * size)


def _column_loss(guide: nn.Module, features: Tensor, targets: Tensor, spec: ModelSpec) -> Tensor:
    """CTC over the feature columns. It teaches the backbone before attention has found its way."""
    charset = spec.charset
    columns = guide(features.amax(2).permute(2, 0, 1)).log_softmax(-1)
    widths = torch.full((len(targets),), len(columns))
    lengths = (targets != charset.padding).sum(1) - 2
    letters = targets[:, 1:].clamp(max=charset.unknown)
    return F.ctc_loss(columns, letters, widths, lengths, blank=charset.end, zero_infinity=True)


def train_recipe(
    batches: RenderedBatches, out: Path, device: str, bfloat16: bool, workers: int
) -> None:
    spec = batches.spec
    steps = len(batches)
    torch.manual_seed(batches.renderer.seed)
    torch.set_flush_denormal(True)
    network = Reference(spec).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    guide = nn.Linear(spec.channels[5], spec.charset.classes).to(device)
    optimisers = Optimisers(network, guide)
    loader = torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers)
    started = time.monotonic()
    losses = []
    for step, batch in enumerate(loader, 1):
        images, valid_ratio, targets = (tensor.to(device) for tensor in batch)
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            features = network.backbone(images.contiguous(memory_format=torch.channels_last))
            loss = network.loss(features, valid_ratio, targets)
        if not loss.isfinite():
            raise RunError(f"the loss is {loss.item()} at step {step}")
        left = 1 - (step - 1) / steps
        network.zero_grad()
        guide.zero_grad()
        (loss + _column_loss(guide, features.float(), targets, spec) * left * 0.7).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimisers.step(PEAK_RATE * min(step / WARM_UP_STEPS, 1, left / DECAYING_SHARE))
        losses.append(loss.item())
        if step % REPORT_EVERY == 0 or step == steps:
            speed = step * batches.size / (time.monotonic() - started)
            log.info("step %d/%d, loss: %.4f, ips: %.0f", step, steps, np.mean(losses), speed)
            losses.clear()
            save_weights(out, dump_weights(network), spec)
