"""What a training tells of itself: log lines, the curve, and fingerprints."""

import logging
import statistics
import time
from collections import Counter, deque
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np

from harness.probe.fingerprint import fingerprint
from rscan.config import Config
from rscan.data.audit import lost_characters
from rscan.data.batches import Batch
from rscan.evaluation.metrics import Comparison, score
from rscan.model.checkpoint import Weights, lstm_alias
from tipc_common.results.writer import ResultWriter

log = logging.getLogger(__name__)

FINGERPRINTED_BATCHES = 16


class Monitor:
    def __init__(self, config: Config, results: ResultWriter | None) -> None:
        self.config = config
        self.general = config.settings.Global
        self.results = results
        self.curve: list[tuple[int, float, float, float]] = []
        self.tensors: dict[str, np.ndarray] = {}
        self.window: deque[dict[str, float]] = deque(maxlen=self.general.log_smooth_window)
        self.samples = 0
        self.skipped = 0
        self.seconds = 0.0
        self.lossy_labels = 0
        self.lost: Counter[str] = Counter()

    def record_arrays(self, group: str, arrays: Weights) -> None:
        if self.results:
            # Each LSTM weight has two names; the alias is the one that stands for both.
            once = {lstm_alias(name): array for name, array in arrays.items()}
            self.tensors |= {f"{group}/{name}": fingerprint(a) for name, a in once.items()}

    def record_gradients(self, gradients: Weights) -> None:
        # In the order of the backward pass, so that the first to differ is nearest the cause.
        self.record_arrays("gradient", dict(reversed(gradients.items())))

    def record_batch(self, step: int, batch: Batch) -> None:
        for record in batch.records:
            if lost := lost_characters(record, self.config.spec):
                self.lossy_labels += 1
                self.lost.update(lost)
        if len(self.curve) < FINGERPRINTED_BATCHES and batch.records:
            inputs = {"images": batch.images, "valid_ratio": batch.valid_ratio}
            inputs["targets"] = batch.targets.astype(np.float32)
            self.record_arrays("batch", {f"{name} of step {step}": a for name, a in inputs.items()})

    def record_step(
        self,
        point: tuple[int, float, float, float],
        batch: Batch,
        logits: np.ndarray | None,
        began: float,
    ) -> None:
        self.curve.append(point)
        self.samples += len(batch.records)
        self.seconds += time.perf_counter() - began
        shown = {}
        if self.general.cal_metric_during_train and logits is not None:
            texts = (self.config.spec.charset.decode(sample)[0] for sample in logits)
            labels = (record.label or "" for record in batch.records)
            scores = score(map(Comparison.of(self.config).pair, labels, texts))
            shown = {name: scores[name] for name in ("acc", "norm_edit_dis")}
        if batch.records:
            self.window.append(shown | {"loss": point[2]})

    def log_line(self, epoch: int, steps_left: int) -> None:
        step, rate, *_ = self.curve[-1]
        smoothed = "".join(
            f"{name}: {statistics.median(entry[name] for entry in self.window):.6f}, "
            for name in (self.window[0] if self.window else ())
        )
        eta = timedelta(seconds=round(self.seconds / len(self.curve) * steps_left))
        log.info(
            f"epoch: [{epoch}/{self.general.epoch_num}], global_step: {step}, lr: {rate:.6f}, "
            f"{smoothed}ips: {self.samples / self.seconds:.5f} samples/s, eta: {eta}"
        )

    def log_lossy_labels(self) -> None:
        if self.lossy_labels:
            lost = "".join(character for character, _ in self.lost.most_common(40))
            log.warning(
                "%d of the labels seen lost characters outside the charset: %r",
                self.lossy_labels,
                lost,
            )

    def write_curve(self) -> None:
        if self.results:
            self.results.curve(("lr", "loss", "grad_norm"), self.curve)

    def write_summary(self, metrics: Mapping[str, float], runtime: Mapping[str, Any]) -> None:
        if self.results:
            last = (
                {"loss": self.curve[-1][2], "ips": self.samples / self.seconds}
                if self.curve
                else {}
            )
            self.results.summary({**metrics, **last}, runtime)
            self.results.tensors(self.tensors)
