"""A set streamed through an engine. Evaluation, prediction and inference all come this way."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np

from harness.probe.fingerprint import fingerprints
from rscan.config.spec import ModelSpec
from rscan.console import progress
from rscan.data.batches import Batch, load_batch, prefetched
from rscan.data.sets import Dataset
from rscan.engines.base import Engine
from rscan.evaluation.metrics import without_symbols
from tipc_common.errors import InputError, RunError, some
from tipc_common.results import IDS
from tipc_common.results.writer import ResultWriter

log = logging.getLogger(__name__)

Keep = Literal["texts", "logits", "layers"]  # each includes those before it
# The second step shows whether state is carried; later ones would add nothing new.
FINGERPRINTED_STEPS = 2


class Reading(NamedTuple):
    """What was read in one image."""

    text: str
    confidence: float
    raw_text: str  # before `rm_symbol`


class Row(NamedTuple):
    number: int  # the sample's place in the set
    id: str
    label: str | None
    reading: Reading


@dataclass
class Readings:
    rows: list[Row] = field(default_factory=list)
    arrays: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    seconds: float = 0.0  # spent in the engine
    skipped: list[str] = field(default_factory=list)  # a message for each unreadable image

    @classmethod
    def joined(cls, shares: list["Readings"]) -> "Readings":
        """Several ranks' readings, in the set's order."""
        rows = [row for share in shares for row in share.rows]
        order = np.argsort([row.number for row in rows])
        whole = cls([rows[at] for at in order], seconds=max(share.seconds for share in shares))
        whole.skipped = [message for share in shares for message in share.skipped]
        for name in shares[0].arrays:
            pieces = [piece for share in shares for piece in share.arrays.get(name, ())]
            whole.arrays[name] = [np.concatenate(pieces)[order]]
        return whole

    def tensors(self) -> dict[str, np.ndarray]:
        ids = {IDS: np.array([row.id for row in self.rows])}
        return ids | {name: np.concatenate(pieces) for name, pieces in self.arrays.items()}

    def write(self, results: ResultWriter, correct: Sequence[bool] | None = None) -> None:
        """Without `correct`, the samples have no labels."""
        verdicts = repeat("") if correct is None else correct
        results.samples(
            (row.id, row.label, row.reading.text, f"{row.reading.confidence:.6f}", verdict)
            for row, verdict in zip(self.rows, verdicts, strict=False)
        )
        results.declare(greedy=["logits"], labelled=correct is not None)
        if self.arrays:
            results.tensors(self.tensors())


def _shown(text: str, spec: ModelSpec) -> str:
    """A text of symbols alone keeps them, or its confidence would stand beside nothing."""
    return (without_symbols(text) or text) if spec.remove_symbols else text


def decode(logits: np.ndarray, spec: ModelSpec) -> list[Reading]:
    if not np.isfinite(logits).all():
        raise RunError("the model's logits hold NaN or infinity")
    decoded = (spec.charset.decode(sample) for sample in logits)
    return [Reading(_shown(text, spec), confidence, text) for text, confidence in decoded]


def _layer_fingerprints(
    batch: Batch, layers: Mapping[str, list[np.ndarray]]
) -> dict[str, np.ndarray]:
    """In the order in which they are computed, so that the first to differ shows the cause."""
    found = {"layer/input": batch.images, "layer/valid_ratio": batch.valid_ratio}
    found |= {f"layer/{name}": values[0] for name, values in layers.items()}
    for step in range(1, FINGERPRINTED_STEPS):
        for name in ("hybrid_query", "hybrid_glimpse", "position_glimpse", "fusion"):
            values = layers[name]
            later = values[step] if step < len(values) else np.zeros_like(values[0])
            found[f"layer/{name} at step {step + 1}"] = later
    return {name: fingerprints(values) for name, values in found.items()}


def read_set(
    engine: Engine,
    data: Dataset,
    batch_size: int,
    keep: Keep = "texts",
    share: slice = slice(None),
    workers: int = 1,
    on_batch: Callable[[Batch, list[Reading]], None] | None = None,
    skip_unreadable: bool = False,
) -> Readings:
    """Read this share of the batches. An unreadable image is an error that names them all."""
    spec = engine.spec
    readings = Readings()
    unusable = readings.skipped
    squeezed = []
    spans = list(data.spans(batch_size))[share]
    batches = prefetched(lambda span: load_batch(data.records(span), spec), spans, workers)
    for span, batch in zip(spans, progress(batches, len(spans), "reading"), strict=True):
        unusable += batch.unusable
        squeezed += batch.squeezed
        if not batch.records or (unusable and not skip_unreadable):
            continue
        started = time.perf_counter()
        if keep == "layers":
            logits, layers = engine.trace(batch.images, batch.valid_ratio)
            for name, values in _layer_fingerprints(batch, layers).items():
                readings.arrays[name].append(values)
        else:
            logits = engine.run(batch.images, batch.valid_ratio)
        readings.seconds += time.perf_counter() - started
        if keep != "texts":
            readings.arrays["logits"].append(logits)
        texts = decode(logits, spec)
        for slot, record, reading in zip(batch.slots, batch.records, texts, strict=True):
            readings.rows.append(Row(span[slot], record.id, record.label, reading))
        if on_batch:
            on_batch(batch, texts)
    if unusable and not (skip_unreadable and len(unusable) < len(data)):
        listed = some(unusable, 20, "\n  ")
        hint = "" if skip_unreadable else "\n--skip-unreadable goes on without them"
        raise InputError(f"{len(unusable)} of {len(data)} images cannot be read:\n  {listed}{hint}")
    for message in unusable:
        log.warning("skipped %s", message)
    if squeezed:
        log.warning(
            "%d images are lines too long for a model that reads words, and are squeezed to under "
            "a quarter of their width; cut them into words: %s",
            *(len(squeezed), some(squeezed, 3)),
        )
    return readings
