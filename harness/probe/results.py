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
from .trace import Event, Kind, Scope
from .values import as_array, flattened
from .watch.calls import CallWatcher
from .watch.for_paddle import Paddle
from .watch.for_torch import Torch
from .watch.identity import Patches
from .watch.measuring import FRAMEWORKS
from .watch.recorder import Recorder

# As tipc_common.results states them, which the probe cannot import. A test holds the two together.
METRICS = "metrics.json"
OUTPUTS = "outputs.json"
TENSORS = "tensors.npz"


class Results:
    def __init__(self, ids: Iterable[object] | None, folder: Path | None) -> None:
        self._folder = folder
        self._ids = None if ids is None else np.array([str(sample) for sample in ids])
        self._batches: dict[str, list[np.ndarray]] = {}
        self._decoding: dict[str, str] = {}
        self._metrics: dict[str, float] = {}
        # In a watched step, the probe that was loaded at start-up writes the trace.
        self._recorder = Recorder(None if os.environ.get(WATCH_VARIABLE) else folder)
        self._recorder.listeners.append(self._keep_layers)
        self._layers: dict[str, np.ndarray] = {}
        self._models: list[str] = []
        self._patches = Patches()
        self._watchers: dict[str, CallWatcher] = {}

    def _keep_layers(self, event: Event) -> None:
        """Each layer's first fingerprint, for the `fingerprints` check."""
        prefix = "" if event.subject == self._models[0] else f"{event.subject}."
        called = prefix + event.layer if event.layer else event.subject
        for entry, (size, *pattern) in zip(event.entries, event.values):
            names = {
                Kind.INPUT: f"input of {called}",
                Kind.LAYER: prefix + entry.name,
                Kind.OUTPUT: called,
            }
            if entry.kind in names and entry.dtype != "python" and entry.scope is Scope.ONE:
                name = f"layer/{names[entry.kind]}{entry.part}"
                self._layers.setdefault(name, np.array([1, *pattern]) * size)

    def watch(self, model: Any) -> None:
        """Record a Paddle or PyTorch model's weights, and from now on its calls."""
        name = "paddle" if hasattr(model, "named_sublayers") else "torch"
        if not hasattr(model, "named_parameters"):
            raise TypeError(f"expected a Paddle or PyTorch model, not a {type(model).__name__}")
        if name not in self._watchers:
            framework = FRAMEWORKS[name] = (Torch if name == "torch" else Paddle)(sys.modules[name])
            self._watchers[name] = CallWatcher(framework, self._recorder, only_adopted=True)
            self._watchers[name].install(self._patches)
        with self._recorder.guard:
            watcher = self._watchers[name]
            adopted = watcher.models.adopt(watcher.framework.unwrapped(model))
            self._models.append(adopted.name)
            watcher.models.start(adopted, perturb=False)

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
        yield from self._layers.items()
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
        if self._batches or self._layers:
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
        results._recorder.finish()
        results._patches.undo()
    if place:
        results._write(place)
