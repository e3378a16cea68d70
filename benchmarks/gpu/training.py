"""A plain training that knows nothing of the harness: training.py MODEL WAY STEPS

It takes a card if it sees one. The variable FAULT plants a fault in its second half: in the
`rate`, the `mode` or the `labels`.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CLASSES = 10
BATCHES = 16
EVALUATIONS = 4
RATE = 3e-4
HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
# The shape of a sample, the batch, and the model's width.
SIZES = {
    "convolutions": ((3, 32, 32), 32, 32),
    "transformer": ((32, 48), 32, 64),
    "large": ((512, 48), 32, 768),
}


def network(name: str) -> Any:
    shape, _, width = SIZES[name]
    if name == "convolutions":
        body = [
            layer
            for inputs in (shape[0], width, width)
            for layer in (nn.Conv2d(inputs, width, 3, 2, 1), nn.BatchNorm2d(width), nn.ReLU())
        ]
        return nn.Sequential(*body, nn.Flatten(), nn.Linear(16 * width, CLASSES))
    block = nn.TransformerEncoderLayer(width, 4, 4 * width, 0, batch_first=True, norm_first=True)
    encoder = nn.TransformerEncoder(block, width // 64 + 1, enable_nested_tensor=False)
    ends = nn.BatchNorm1d(shape[0]), nn.Flatten(), nn.Linear(shape[0] * width, CLASSES)
    return nn.Sequential(nn.Linear(shape[1], width), encoder, *ends)


def captured(learn: Callable[..., Tensor], *examples: Tensor) -> Callable[..., Tensor]:
    """The whole step as one CUDA graph, after three steps of warming up."""
    slots = [example.clone() for example in examples]
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            learn(*slots)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = learn(*slots)

    def replay(*batch: Tensor) -> Tensor:
        for slot, part in zip(slots, batch, strict=True):
            slot.copy_(part)
        graph.replay()
        return loss

    return replay


def main(name: str, way: str, steps: int) -> None:
    torch.manual_seed(1)
    shape, batch, _ = SIZES[name]
    labels = torch.randint(CLASSES, (BATCHES + 1, batch))
    inputs = torch.randn(*labels.shape, *shape) + torch.randn(CLASSES, *shape)[labels] / 6
    inputs, labels = inputs.to(DEVICE), labels.to(DEVICE)
    model = called = network(name).to(DEVICE)
    if way.startswith("compiled"):
        called = torch.compile(model, mode="reduce-overhead" if way.endswith("graphs") else None)
    elif way == "graphed-layers":
        called = torch.cuda.make_graphed_callables(model, (inputs[0].clone(),))
    is_captured = way == "graphed-step"
    rate = torch.tensor(RATE, device=DEVICE) if is_captured else RATE
    optimiser = torch.optim.AdamW(model.parameters(), rate, capturable=is_captured)
    scaler = torch.amp.GradScaler(DEVICE, enabled=way == "fp16")

    def learn(samples: Tensor, targets: Tensor) -> Tensor:
        optimiser.zero_grad()
        with torch.autocast(DEVICE, HALF_TYPES.get(way), enabled=way in HALF_TYPES):
            loss = nn.functional.cross_entropy(called(samples), targets)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        return loss.detach()

    take_step = captured(learn, inputs[0], labels[0]) if is_captured else learn
    began = time.perf_counter()
    fault = None
    for step in range(1, steps + 1):
        targets = labels[step % BATCHES]
        if fault == "labels":
            targets = torch.cat([targets[:-1], targets[:1]])
        loss = take_step(inputs[step % BATCHES], targets).clone()
        if step == steps // 2:
            fault = os.environ.get("FAULT")
            if fault == "rate":
                optimiser.param_groups[0]["lr"] *= 1.2
        if not step % (steps // EVALUATIONS):
            model.eval()
            with torch.no_grad():
                accuracy = (model(inputs[-1]).argmax(-1) == labels[-1]).float().mean()
            model.train(fault != "mode")
            print(f"step {step} loss {loss.item():.6f} acc {accuracy.item():.4f}")
    print(f"the steps took {time.perf_counter() - began:.3f} s")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
