"""The timed loops. The arguments are a loop's name, and `ours` or the peer's folder.

Each prints its figures as `name: value`. The peer's side calls PaddleOCR's own modules.
"""

import logging
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.speed.measure import THREADS
from rscan import runtime
from rscan.config import load_config
from rscan.data.batches import Batch, TrainingBatches
from rscan.data.sets import open_configured
from rscan.model.checkpoint import load_checkpoint
from rscan.ranks import Ranks

TRAINING_BATCH = {"full": 2, "lite": 16}


def median_seconds(work: Callable[[], object], times: int) -> float:
    """Of this many calls, after one to warm up."""
    work()
    spans = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        spans.append(time.perf_counter() - began)
    return statistics.median(spans)


def _batches(size: str, batch: int) -> TrainingBatches:
    config = load_config(Path(f"{size}.yml"), [f"Train.loader.batch_size_per_card={batch}"])
    section = config.data("Train")
    return TrainingBatches(open_configured(section.dataset), section, config.spec, 0, 0, 1)


def _network(size: str, weights: str, peer: bool) -> Any:
    if not peer:
        runtime.start_paddle(gpu=False)
        from rscan.model.network import trained_network

        return trained_network(load_checkpoint(weights), load_config(Path(f"{size}.yml")).spec)
    import paddle
    from ppocr.modeling.architectures import build_model

    paddle.base.core.set_num_threads(THREADS)
    architecture = yaml.safe_load(Path(f"{size}.yml").read_text())["Architecture"]
    architecture["Head"]["out_channels"] = 93
    network = build_model(architecture)
    network.set_state_dict(paddle.load(f"{weights}.pdparams"))
    return network


def word_features() -> np.ndarray:
    return np.random.RandomState(0).rand(1, 512, 6, 40).astype(np.float32)


def head(peer: bool) -> None:
    """With weights that read a word of six letters in these features."""
    network = _network("full", "six-letters", peer)
    import paddle

    from rscan.model.backbone import unobserved

    network.eval()
    for size in (1, 16):
        features = paddle.to_tensor(np.tile(word_features(), (size, 1, 1, 1)))
        ratios = paddle.ones([size])
        positions = paddle.arange(40).tile([size, 1])

        def read(features: Any = features, ratios: Any = ratios, positions: Any = positions) -> Any:
            if peer:
                return network.head(features, targets=[ratios, positions])
            return network.head.read(network.head.encode(features, ratios, unobserved), unobserved)

        with paddle.no_grad():
            assert set((read().numpy().argmax(-1) == 91).argmax(1)) == {6}
            print(f"batch{size}: {1 / median_seconds(read, 1 if peer and size > 1 else 5)}")


def _peer_step(network: Any, batch: Batch) -> Callable[[], float]:
    import paddle
    from ppocr.losses import build_loss

    criterion = build_loss({"name": "SARLoss"})
    adam = paddle.optimizer.Adam(1e-4, parameters=network.parameters())
    targets = np.pad(batch.targets, ((0, 0), (0, 40 - batch.targets.shape[1])), constant_values=92)
    positions = np.tile(np.arange(40), (len(targets), 1))
    data = [paddle.to_tensor(a) for a in (batch.images, targets, batch.valid_ratio, positions)]

    def step() -> float:
        loss = criterion(network(data[0], data=data[1:]), data)["loss"]
        loss.backward()
        adam.step()
        adam.clear_grad()
        return float(loss)

    return step


def _our_step(network: Any, batch: Batch, size: str) -> Callable[[], float]:
    from rscan.training.optimiser import Optimiser
    from rscan.training.state import Progress

    settings = load_config(Path(f"{size}.yml")).settings
    assert settings.Optimizer
    optimiser = Optimiser(network, settings.Optimizer, settings.Global, Ranks(), on_gpu=False)
    return lambda: optimiser.step(batch, 1e-4, Progress(), stop=False).loss


def train(peer: bool) -> None:
    for size, count in TRAINING_BATCH.items():
        network = _network(size, size, peer)
        batch = next(_batches(size, count).epoch(0))
        step = _peer_step(network, batch) if peer else _our_step(network, batch, size)
        losses: list[float] = []
        seconds = median_seconds(lambda: losses.append(step()), 1 if size == "full" else 4)  # noqa: B023
        print(f"{size}: {count / seconds}\n{size}_loss: {losses[1]}")


def load(peer: bool) -> None:
    """One pass over the LMDB on one core, to batches of arrays."""
    import cv2

    cv2.setNumThreads(0)
    batches = _batches("full", 64)
    if not peer:
        seconds = median_seconds(lambda: sum(1 for _ in batches.epoch(0)), 3)
    else:
        from ppocr.data import build_dataloader

        config = yaml.safe_load(Path("full.yml").read_text())
        loader = build_dataloader(config, "Train", "cpu", logging.getLogger())
        seconds = median_seconds(lambda: sum(1 for _ in loader), 3)
    print(f"loading: {batches.per_epoch * 64 / seconds}")


if __name__ == "__main__":
    work, side = sys.argv[1:]
    sys.path.insert(0, side)
    {loop.__name__: loop for loop in (head, train, load)}[work](side != "ours")
