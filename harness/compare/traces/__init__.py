"""What the probe recorded: fingerprints in the order of computation, and their goldens."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.verdict import Uncheckable
from tipc_common.errors import InputError
from tipc_common.results.arrays import loaded, read_arrays, write_arrays
from tipc_common.results.reader import reading

FORMAT = 1
WIDTH = 9  # a size, and eight projections over that size
MAX_ERROR = 1e9
KINDS = {
    "weights": "starting weights",
    "input": "input",
    "forward": "forward",
    "loss": "forward",
    "gradient": "gradient",
    "update": "update",
}


class Entry(NamedTuple):
    kind: str
    name: str
    when: str
    form: str  # its type and shape

    @property
    def group(self) -> tuple[str, str]:
        return self.kind, self.when

    @property
    def is_setting(self) -> bool:
        """Of an optimiser, as in `Adam's lr`."""
        return self.kind == "update" and "'s " in self.name

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(filter(None, (KINDS[self.kind], self.when)))})"


class SampleArray(NamedTuple):
    name: str
    shape: tuple[int, ...]
    values: np.ndarray


class Sample(NamedTuple):
    """What went into a model for one row of a batch, and what came out."""

    inputs: list[SampleArray]
    outputs: list[SampleArray]


@dataclass
class Trace:
    entries: list[Entry]
    values: np.ndarray  # [entries, WIDTH]
    samples: list[Sample] = field(default_factory=list)
    # Of a golden: [entries, 2], for size and pattern. Infinite for what is too chaotic to gate.
    limits: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))


def errors_between(ours: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """[..., WIDTH] to [..., 2]: the relative change of size, and the change of pattern."""
    with np.errstate(all="ignore"):
        size = np.abs(ours[..., 0] - expected[..., 0]) / expected[..., 0]
    size = np.where(ours[..., 0] == expected[..., 0], 0, size)
    pattern = np.abs(ours[..., 1:] - expected[..., 1:]).max(-1)
    return np.minimum(np.nan_to_num(np.stack([size, pattern], -1), nan=MAX_ERROR), MAX_ERROR)


def _samples(line: dict[str, Any]) -> Iterator[Sample]:
    for row in range(len(line["inputs"][0]["rows"])):
        inputs, outputs = (
            [
                SampleArray(a["name"], tuple(a["shape"]), np.array(a["rows"][row]))
                for a in line[side]
            ]
            for side in ("inputs", "outputs")
        )
        yield Sample(inputs, outputs)


def read_trace(folder: Path) -> Trace:
    entries = []
    values = []
    samples: list[Sample] = []
    seen: Counter[tuple[str, ...]] = Counter()
    files = sorted(folder.glob("*.jsonl"), key=lambda path: (len(path.name), path.name))
    for number, path in enumerate(files, 1):
        with reading(path), path.open() as file:
            for line in map(json.loads, file):
                if "error" in line:
                    raise InputError(f"the probe failed inside the program: {line['error']}")
                if "inputs" in line:
                    samples += _samples(line)
                    continue
                notes = [line["when"], f"program {number}" if number > 1 else ""]
                seen[key := (line["kind"], line["name"], *notes)] += 1
                notes.append(f"time {seen[key]}" if seen[key] > 1 else "")
                when = ", ".join(filter(None, notes))
                if line["kind"] not in KINDS:
                    raise ValueError(f"no kind {line['kind']}")
                entries.append(Entry(line["kind"], line["name"], when, line["form"]))
                values.append(np.array(line["values"], np.float32).reshape(WIDTH))
    if not entries:
        raise Uncheckable(
            "the probe recorded nothing. It watches Paddle, PyTorch, Paddle Inference and ONNX "
            "Runtime, in a Python that keeps PYTHONPATH and is not started with -I, -E or -S"
        )
    for entry in entries:
        if entry.kind == "loss" and "NaN" in entry.form:
            raise Uncheckable(f"the loss of {entry.when} is NaN")
    return Trace(entries, np.array(values), samples)


def read_golden(path: Path) -> Trace:
    stored = read_arrays(path).arrays
    with reading(path):
        if loaded(stored["format"]) > FORMAT:
            raise InputError(f"{path} has a newer format; upgrade rscan to read it")
        columns = (loaded(stored[name]).tolist() for name in Entry._fields)
        entries = [Entry(*row) for row in zip(*columns, strict=True)]
        values = loaded(stored["values"]).reshape(len(entries), WIDTH)
        return Trace(entries, values, limits=loaded(stored["limits"]).reshape(len(entries), 2))


def write_golden(path: Path, trace: Trace) -> None:
    columns = dict(zip(Entry._fields, zip(*trace.entries, strict=True), strict=True))
    numbers = {"values": trace.values, "limits": trace.limits.astype(np.float32)}
    write_arrays(path, {"format": FORMAT, **columns, **numbers})
