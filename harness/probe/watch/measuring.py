"""From whatever a program passes around, to the entries of an event."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Callable, NamedTuple

import numpy as np

from ..fingerprint import BLOCK, as_floats, measure, measure_blocks
from ..trace import Entry, Event, Kind, Rows
from ..values import children, framework_of
from .device import fingerprint_later
from .framework import Framework
from .memory import views_of
from .recorder import MAX_SAMPLES, Recorder

MAX_PARTS = 32  # of one value that get an entry each; the others share one
MAX_DEPTH = 8

FRAMEWORKS: dict[str, Framework] = {}


class Measured(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    values: list[float]
    nans: int = 0
    infinities: int = 0


def _is_array(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufc"
    return framework_of(value) in FRAMEWORKS


def _plain_numbers(value: Any, depth: int = 0) -> Iterator[float]:
    """Of nested lists of Python numbers and text, with the lengths that give them their form."""
    if isinstance(value, str):
        yield from (len(value), *map(ord, value))
    elif isinstance(value, (list, tuple)) and depth < MAX_DEPTH:
        yield len(value)
        for item in value:
            yield from _plain_numbers(item, depth + 1)
    elif isinstance(value, (int, float, np.number, np.bool_)):
        yield float(value)
    else:
        raise TypeError


class _PythonValue(NamedTuple):
    numbers: np.ndarray


def arrays_in(
    value: Any, with_python: bool = False, path: str = "", depth: int = 0
) -> Iterator[tuple[str, Any]]:
    """The tensors and arrays of a value by their paths, and if asked its numbers and text."""
    if _is_array(value):
        yield path, value
        return
    if with_python:
        try:
            listed = value.tolist() if isinstance(value, np.ndarray) else value
            yield path, _PythonValue(np.fromiter(_plain_numbers(listed), np.float64))
            return
        except (TypeError, OverflowError):
            pass
    if depth < MAX_DEPTH:
        for key, part in (children(value) or {}).items():
            yield from arrays_in(part, with_python, f"{path}[{key}]", depth + 1)


def outputs_in(value: Any) -> list[tuple[str, Any]]:
    """A result may also be an object of the program's own, such as a distribution."""
    found = list(arrays_in(value, with_python=True))
    return found or list(arrays_in(getattr(value, "__dict__", None)))


def host_values(array: Any) -> np.ndarray:
    """Flat. It may be the array's own memory."""
    if isinstance(array, np.ndarray):
        real = np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
        return real.reshape(-1)
    framework = FRAMEWORKS[framework_of(array)]
    return framework.host_values(framework.plain(array))


def blocks_of(framework: Framework, plain: Any) -> Iterator[np.ndarray]:
    """Its values as floats, with no copy of the whole. They may be the tensor's own memory."""
    if math.prod(plain.shape) <= BLOCK:
        yield as_floats(framework.host_values(plain))
    elif framework.simple_length(plain):
        flat = framework.host_values(plain)
        yield from (flat[start : start + BLOCK] for start in range(0, len(flat), BLOCK))
    else:
        flat = plain.detach().reshape([-1])
        for start in range(0, flat.shape[0], BLOCK):
            yield as_floats(framework.host_values(framework.plain(flat[start : start + BLOCK])))


def measuring(array: Any) -> Measured | Callable[[], Measured]:
    """For a tensor on a device, a function that gives the answer. Only that waits."""
    if isinstance(array, _PythonValue):
        return Measured(array.numbers.shape, "python", *measure(array.numbers))
    if isinstance(array, np.ndarray):
        return Measured(array.shape, array.dtype.name, *measure(host_values(array)))
    framework = FRAMEWORKS[framework_of(array)]
    shape = tuple(map(int, array.shape))
    if count := framework.simple_length(array):
        return Measured(shape, "float32", *measure(views_of(array, count).flat))
    dtype = framework.dtype(array)
    plain = framework.plain(array)
    count = math.prod(plain.shape)
    if count and not framework.on_host(plain):
        finish = fingerprint_later(framework, plain)
        return lambda: Measured(shape, dtype, *finish())
    return Measured(shape, dtype, *measure_blocks(lambda: blocks_of(framework, plain), count))


def _finished(found: Measured | Callable[[], Measured]) -> Measured:
    return found() if callable(found) else found


def measured(array: Any) -> Measured:
    return _finished(measuring(array))


def _combined(parts: Sequence[Measured]) -> Measured:
    """Each part counts alike, whatever its size, and in its own direction."""
    values = np.array([part.values for part in parts])
    size = math.exp(np.log(np.where(values[:, 0] > 0, values[:, 0], 1)).mean())
    pattern = np.cos(np.arange(len(parts)) ** 2) @ values[:, 1:] / math.sqrt(len(parts))
    count = sum(math.prod(part.shape) for part in parts)
    nans = sum(part.nans for part in parts)
    infinities = sum(part.infinities for part in parts)
    return Measured((count,), parts[0].dtype, [size, *pattern.tolist()], nans, infinities)


def add(event: Event, entry: Entry, found: Measured | Callable[[], Measured]) -> None:
    """The recorder calls a function when it fetches what waits on the devices."""

    def finish() -> tuple[Entry, list[float]]:
        shape, dtype, values, nans, infinities = _finished(found)
        return Entry(*entry[:5], shape, dtype, nans, infinities), values

    whole, values = (entry, finish) if callable(found) else finish()
    event.entries.append(whole)
    event.values.append(values)


def add_arrays(
    recorder: Recorder, event: Event, entry: Entry, arrays: Sequence[tuple[str, Any]]
) -> None:
    """An entry like this one for each array."""
    found = []
    for path, array in arrays:
        try:
            found.append((path, measuring(array)))
        except Exception:  # frameworks refuse in many ways
            recorder.blind_spot(f"tensors of {event.subject or 'a batch'} that cannot be read")
    if len(found) > MAX_PARTS + 1:
        rest = [one for _, one in found[MAX_PARTS:]]

        def combine() -> Measured:
            return _combined(list(map(_finished, rest)))

        found[MAX_PARTS:] = [("[the rest]", combine if any(map(callable, rest)) else combine())]
    for path, one in found:
        add(event, entry._replace(part=path) if path else entry, one)


@lru_cache(maxsize=1 << 10)
def _scalar(kind: Kind, name: str, value: float) -> tuple[Entry, list[float]]:
    values, nans, infinities = measure(np.array([value], np.float64))
    return Entry(kind, name, dtype="float64", nans=nans, infinities=infinities), values


def add_scalar(event: Event, kind: Kind, name: str, value: float) -> None:
    entry, values = _scalar(kind, name, value)
    event.entries.append(entry)
    event.values.append(values)


def by_sample(arrays: Sequence[tuple[str, Any]], batch: int | None = None) -> list[Rows]:
    """A fingerprint for each row of the arrays whose first axis is the batch's."""
    shapes = [tuple(getattr(array, "shape", ())) for _, array in arrays]
    if batch is None:
        batch = next((shape[0] for shape in shapes if shape), 0)
    found = []
    for (name, array), shape in zip(arrays[:MAX_PARTS], shapes):
        if batch and shape[:1] == (batch,):
            kept = min(batch, MAX_SAMPLES)
            try:
                rows = host_values(array[:kept]).reshape(kept, -1)
            except Exception:  # it is sparse, or has no values
                continue
            found.append(Rows(name, tuple(map(int, shape[1:])), [measure(row)[0] for row in rows]))
    return found
