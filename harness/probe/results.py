"""The explicit form: a program says itself what is to be compared."""

from __future__ import annotations

import json
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from . import RESULTS_VARIABLE, WATCH_VARIABLE
from .values import as_array, flattened
from .watch import frameworks
from .watch.layers import LayerWatcher
from .watch.trace import Trace

# As tipc_common.results states them, which the probe cannot import. A test holds the two together.
METRICS = "metrics.json"
OUTPUTS = "outputs.json"
TENSORS = "tensors.npz"


class _LayerTrace(Trace):
    """Also keeps each layer's first fingerprint, for the `fingerprints` check."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        self.layers: dict[str, np.ndarray] = {}

    def _flush(self) -> None:
        for line in self.lines:
            if line.get("kind") in ("input", "forward"):
                name = line["name"] if line["kind"] == "forward" else f"input of {line['name']}"
                size, *pattern = line["values"]
                self.layers.setdefault(f"layer/{name}", np.array([1, *pattern]) * size)
        if os.environ.get(WATCH_VARIABLE):  # the probe that was loaded at start-up writes the trace
            self.lines = []
        super()._flush()


class Results:
    def __init__(self, ids: Iterable[object] | None, folder: Path | None) -> None:
        self._folder = folder
        self._ids = None if ids is None else np.array([str(sample) for sample in ids])
        self._batches: dict[str, list[np.ndarray]] = {}
        self._decoding: dict[str, str] = {}
        self._metrics: dict[str, float] = {}
        self._trace = _LayerTrace(folder)
        self._watchers: dict[str, LayerWatcher] = {}

    def watch(self, model: Any) -> None:
        """Record a Paddle or PyTorch model's weights, and the layers of its next few calls."""
        name = "paddle" if hasattr(model, "named_sublayers") else "torch"
        if not hasattr(model, "named_parameters"):
            raise TypeError(f"expected a Paddle or PyTorch model, not a {type(model).__name__}")
        if name not in self._watchers:
            describe = (
                frameworks.torch_framework if name == "torch" else frameworks.paddle_framework
            )
            self._watchers[name] = LayerWatcher(describe(sys.modules[name]), self._trace)
            self._watchers[name].only_chosen = True
            self._watchers[name].install()
        with self._trace.writing():
            self._watchers[name].adopt(model, nudge=False)

    def add(self, name: str, value: Any, decoding: str | None = None) -> None:
        """Adding a name again appends a batch. `decoding="greedy"` allows near-ties."""
        if decoding not in (None, "greedy"):
            raise ValueError(f"the only decoding is 'greedy', not {decoding!r}")
        if name == "ids":
            raise ValueError("give the ids to record(), or use another name")
        for key, array in flattened(name, value):
            self._batches.setdefault(key, []).append(array.copy())
            if decoding:
                self._decoding[key] = decoding

    def metric(self, name: str, value: Any) -> None:
        self._metrics[name] = as_array(value).item()

    def _arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        if self._ids is not None:
            yield "ids", self._ids
        yield from self._trace.layers.items()
        for name, batches in self._batches.items():
            if len(batches) == 1:
                yield name, batches[0]
            elif len({batch.shape[1:] for batch in batches}) == 1:
                yield name, np.concatenate([np.atleast_1d(batch) for batch in batches])
            else:
                yield from ((f"{name}/{number}", batch) for number, batch in enumerate(batches))

    def _write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        taken = [name for name in (METRICS, OUTPUTS, TENSORS) if (folder / name).exists()]
        if taken:
            raise FileExistsError(f"{folder} already holds {taken[0]}; name a new folder")
        if self._batches or self._trace.layers:
            with zipfile.ZipFile(folder / TENSORS, "w") as archive:
                for name, array in self._arrays():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                        np.lib.format.write_array(file, array, allow_pickle=False)
        counted = {} if self._ids is None else {"samples": len(self._ids)}
        (folder / METRICS).write_text(json.dumps({**counted, **self._metrics}))
        (folder / OUTPUTS).write_text(json.dumps({"format": 1, "decoding": self._decoding}))


@contextmanager
def recording(
    ids: Iterable[object] | None, folder: str | os.PathLike[str] | None
) -> Iterator[Results]:
    """Outside the harness, and without a folder, nothing is written."""
    named = folder or os.environ.get(RESULTS_VARIABLE)
    place = Path(named).absolute() if named else None
    results = Results(ids, place)
    try:
        yield results
    finally:
        for watcher in results._watchers.values():
            watcher.uninstall()
    if place:
        results._write(place)
