"""The trace: a line of JSON for each fingerprint, in the order of computation."""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import RESULTS_VARIABLE, VARIANT_VARIABLE, WATCH_VARIABLE
from ..fingerprint import summaries
from ..values import numbers_in
from .seeds import rank

FOLDER = "trace"
MAX_CALLS = 3  # of each model, and steps of each optimiser
MAX_ENTRIES = 12_000  # which keeps a golden under 1 MB
MAX_SAMPLES = 64  # whose inputs and outputs are kept one by one, for other engines to agree with
MAX_CALLS_FOR_SAMPLES = 32

Arrays = Sequence["tuple[str, np.ndarray]"]


class Variant(NamedTuple):
    """How a run that measures noise differs from the plain one."""

    ulps: int = 0
    seed: int = 0
    plain_kernels: int = 0

    def nudged(self, array: np.ndarray) -> np.ndarray:
        """Each value moved up or down by some units in the last place."""
        random = np.random.RandomState([self.seed, array.size % 2**32])
        signs = random.randint(0, 2, array.shape, np.int8) * 2 - 1
        return np.asarray(
            array * (1 + signs * (self.ulps * np.finfo(array.dtype).eps)), array.dtype
        )


VARIANT = Variant(*map(int, filter(None, os.environ.get(VARIANT_VARIABLE, "").split(","))))


def _is_the_recording_process() -> bool:
    """Rank 0; or else the main process or its first child, but no worker of a pool or loader."""
    distributed = sys.modules.get("torch.distributed")
    multiprocessing = sys.modules.get("multiprocessing")
    process: Any = multiprocessing.current_process() if multiprocessing else None
    if rank() or (process and process.daemon):
        return False
    if distributed and distributed.is_available() and distributed.is_initialized():
        return bool(distributed.get_rank() == 0)
    return not process or set(process._identity) <= {1}


class Trace:
    def __init__(self, results: str | os.PathLike[str] | None) -> None:
        """Without a folder, nothing is recorded."""
        self.folder = Path(results, FOLDER) if results else None
        self.entries = 0
        self.samples = 0
        self.lines: list[dict[str, Any]] = []
        self._file: Path | None = None
        self._writer = 0

    @property
    def wanted(self) -> bool:
        return bool(self.folder) and self.entries < MAX_ENTRIES and _is_the_recording_process()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """No failure of ours reaches the program. Lines are written at once, in case it dies."""
        try:
            yield
        except Exception as error:
            self.lines.append({"error": repr(error)[:300]})
        with suppress(OSError):
            self._flush()

    def _flush(self) -> None:
        lines = "".join(json.dumps(line) + "\n" for line in self.lines)
        self.lines = []
        if not (lines and self.folder):
            return
        if self._file is None or self._writer != os.getpid():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._writer = os.getpid()
            for number in itertools.count(1):  # a step may run several programs in turn
                with suppress(FileExistsError):
                    self._file = self.folder / f"{number}.jsonl"
                    self._file.touch(exist_ok=False)
                    break
        assert self._file
        with self._file.open("a") as file:
            file.write(lines)

    def add_array(self, kind: str, name: str, when: str, array: np.ndarray) -> None:
        if self.entries >= MAX_ENTRIES:
            return
        self.entries += 1
        form = f"{array.dtype.name}{list(array.shape)}"
        if array.dtype.kind == "f" and array.size and np.isnan(array.max()):
            form += " with NaN"
        values = summaries(array[None])[0].tolist()
        self.lines.append(
            {"kind": kind, "name": name, "when": when, "form": form, "values": values}
        )

    def add(self, kind: str, name: str, when: str, value: Any) -> Arrays:
        """Every tensor that the value holds, unless it cannot be read, as under vmap."""
        arrays = readable(value)
        for path, array in arrays:
            self.add_array(kind, name + path, when, array)
        return arrays

    @property
    def wants_samples(self) -> bool:
        return self.samples < MAX_SAMPLES

    def add_samples(self, inputs: dict[str, Any] | None, outputs: Arrays) -> None:
        """`inputs` are from `by_sample`, taken before the call could change them."""
        if inputs and inputs["arrays"]:
            self.samples += inputs["kept"]
            found = by_sample(outputs, inputs["batch"])
            self.lines.append({"inputs": inputs["arrays"], "outputs": found["arrays"]})


def readable(value: Any) -> Arrays:
    with suppress(Exception):
        return list(numbers_in(value))
    return []


def by_sample(arrays: Arrays, batch: int | None = None) -> dict[str, Any]:
    """A fingerprint for each row of those arrays whose first axis is the batch's."""
    if batch is None:
        batch = next((len(array) for _, array in arrays if array.ndim), 0)
    found = [
        {
            "name": name,
            "shape": list(array.shape[1:]),
            "rows": summaries(array[:MAX_SAMPLES]).tolist(),
        }
        for name, array in arrays
        if batch and array.shape[:1] == (batch,)
    ]
    return {"batch": batch, "kept": min(batch, MAX_SAMPLES), "arrays": found}


TRACE = Trace(os.environ.get(RESULTS_VARIABLE) if os.environ.get(WATCH_VARIABLE) else None)
