"""A batch in parts, each rendered and learnt on its own thread.

The network's operations are too small for two cores to share each one well.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rscan.config.spec import ModelSpec
from rscan.data.images.preprocess import MID_GREY, padded, resize
from rscan.data.synth import Renderer
from rscan.reference.network import Reference

LEAST_WORDS = 16  # of a shard, from which batch norm takes its statistics


@dataclass
class RenderedWords(torch.utils.data.Dataset[tuple[np.ndarray, ...]]):
    renderer: Renderer
    spec: ModelSpec

    def __getitem__(self, numbers: range) -> tuple[np.ndarray, ...]:
        cv2.setNumThreads(0)
        samples = [self.renderer.sample(number) for number in numbers]
        length = min(max(len(text) for _, text in samples) + 2, self.spec.max_length)
        targets = np.array([self.spec.charset.encode(text, length) for _, text in samples])
        # As bytes, a quarter as much goes from process to process, and on to the card.
        return *padded([resize(image, self.spec) for image, _ in samples], self.spec), targets


def column_loss(guide: nn.Module, features: Tensor, targets: Tensor, spec: ModelSpec) -> Tensor:
    """CTC over the feature columns. It teaches the backbone before attention has found its way.

    With blank as class 0, and `targets` on the host, a card uses cuDNN's CTC, which repeats.
    """
    charset = spec.charset
    columns = guide(features.amax(2).permute(2, 0, 1)).log_softmax(-1)
    widths = torch.full((len(targets),), len(columns))
    is_letter = targets <= charset.unknown
    letters = targets[is_letter].int() + 1
    return F.ctc_loss(columns, letters, widths, is_letter.sum(1), zero_infinity=True)


class Shard:
    def __init__(
        self, network: Reference, guide: nn.Module, batches: Iterator[list[Tensor]], is_first: bool
    ) -> None:
        """All share the parameters, but only the first keeps the network's running statistics."""
        shared = {id(parameter): parameter for parameter in network.parameters()}
        self.network = network if is_first else copy.deepcopy(network, shared)
        self.guide = guide
        self.batches = batches
        self.parameters = [*network.parameters(), *guide.parameters()]

    def learn(self, guidance: float, bfloat16: bool) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The loss of its next words, and the gradients."""
        torch.set_flush_denormal(True)  # it is a setting of each thread
        network = self.network
        device = self.parameters[0].device
        batch = next(self.batches)
        canvas, valid_ratio, targets = (tensor.to(device, non_blocking=True) for tensor in batch)
        images = canvas.contiguous(memory_format=torch.channels_last) / MID_GREY - 1
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            features = network.backbone(images).float()
        # On a card, autocast may run an LSTM in float16, where its gradients would underflow.
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = network.loss(features, valid_ratio, targets)
        guided = loss + guidance * column_loss(self.guide, features, batch[-1], network.spec)
        return loss.detach(), torch.autograd.grad(guided, self.parameters)
