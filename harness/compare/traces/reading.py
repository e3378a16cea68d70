"""The probe's files to a trace, in an order that no race between processes or threads changes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from harness.compare.traces import NO_DIGEST, Process, Trace
from harness.probe.fingerprint import WIDTH
from harness.probe.trace import (
    FORMAT,
    Entry,
    Event,
    Happening,
    Header,
    Kind,
    Mode,
    Role,
    Rows,
    Samples,
    Scope,
)
from harness.verdict import Uncheckable
from tipc_common.errors import InputError
from tipc_common.results.reader import reading

NOTHING = (
    "the probe recorded nothing. It watches Paddle, PyTorch, Paddle Inference and ONNX Runtime, "
    "in a Python that keeps PYTHONPATH and is not started with -I, -E or -S"
)


@lru_cache(maxsize=1 << 16)
def _entry(kind: str, name: str, part: str, use: int, scope: str, *form: Any) -> Entry:
    return Entry(Kind(kind), name, part, use, Scope(scope), *form)


def entry_from(fields: Sequence[Any]) -> Entry:
    return _entry(*fields[:5], tuple(fields[5]), *fields[6:])


def event_from(fields: dict[str, Any]) -> Event:
    event = Event(**fields)
    event.what = Happening(event.what)
    event.mode = Mode(event.mode)
    event.role = Role(event.role)
    return event


def _samples_from(fields: dict[str, Any]) -> Samples:
    inputs, outputs = (
        [Rows(name, tuple(shape), np.array(values)) for name, shape, values in fields[side]]
        for side in ("inputs", "outputs")
    )
    call = tuple(fields.get("call", Samples.call))
    return Samples(inputs, outputs, fields["ordered"], call, fields.get("is_engine", False))


def _values_from(stored: str | list[list[float]], rows: int) -> np.ndarray:
    if isinstance(stored, str):
        return np.frombuffer(bytes.fromhex(stored), np.float32).reshape(rows, WIDTH)
    return np.array(stored, np.float32).reshape(rows, WIDTH)


def _event_like(model: Event, step: int, number: int, digest: int, values: str) -> Event:
    """They share one list of entries."""
    event = Event(**vars(model))
    event.step = step
    event.number = number
    event.digest = digest
    event.values = _values_from(values, len(model.entries))
    return event


def _read_process(path: Path) -> Process:
    process = Process(Header(""), [])
    in_full: list[Event] = []
    with reading(path), path.open() as file:
        for line in file:
            if not line.endswith("\n"):  # a worker was ended as it wrote
                break
            ((name, fields),) = json.loads(line).items()
            if name == "like":
                process.events.append(_event_like(in_full[fields[0]], *fields[1:]))
            elif name == "header":
                process.header = Header(**fields)
            elif name == "samples":
                process.samples.append(_samples_from(fields))
            else:
                event = event_from(fields)
                event.entries = [entry_from(entry) for entry in event.entries]
                event.values = _values_from(event.values, len(event.entries))
                process.events.append(event)
                in_full.append(event)
        if process.header.format > FORMAT or not process.header.began:
            raise ValueError("it has no header of a known format")
    if process.header.error:
        raise InputError(f"the probe failed inside the program: {process.header.error}")
    # The last event of a thinned stream is written as the program ends.
    process.events.sort(key=lambda event: event.step)
    return process


def only(event: Event, kept: Iterable[int], **changes: Any) -> Event:
    """The event with some of its entries."""
    places = list(kept)
    entries = [event.entries[at] for at in places]
    changes |= {"entries": entries, "values": event.values[places]}
    return Event(**vars(event) | changes)


def _input_order(event: Event) -> tuple[object, ...]:
    step = event.step if event.mode is Mode.TRAINING else 0
    return step, [entry.shape for entry in event.entries[:1]], event.values[:1, 1].tolist()


def _in_a_fixed_order(shares: list[list[Event]]) -> list[Event]:
    """One stream's calls from threads, or from each worker of a pool, sorted by their inputs.

    Which ones were thinned out is chance too. So the last event holds the sums over all of them,
    and stands alone if some are missing.
    """
    lasts = [max(share, key=lambda event: event.number) for share in shares]
    count = sum(event.number for event in lasts)
    sums: dict[Entry, np.ndarray] = defaultdict(lambda: np.zeros(WIDTH, np.float32))
    for event in lasts:
        for entry, values in zip(event.entries, event.values, strict=True):
            if entry.scope is Scope.SO_FAR:
                sums[entry] += values
                sums[entry][0] = 1
    calls = sorted((event for share in shares for event in share), key=_input_order)
    ordered = [
        only(
            event,
            (at for at, entry in enumerate(event.entries) if entry.scope is not Scope.SO_FAR),
            number=number,
            digest=NO_DIGEST,
        )
        for number, event in enumerate(calls, 1)
    ]
    last = ordered[-1] if len(calls) == count else only(ordered[-1], (), number=count)
    last.entries += sums
    last.values = np.vstack([last.values, *sums.values()])
    return ordered if len(calls) == count else [last]


def _joined(processes: Sequence[Process]) -> Process:
    """One process, or all the workers of a pool as if they were its threads."""
    unordered: dict[object, list[list[Event]]] = defaultdict(list)
    events: list[Event] = []
    taken: set[object] = set()
    for process in processes:
        for stream, share in process.streams.items():
            if any(event.unordered for event in share):
                unordered[stream].append(share)
        events += [e for e in process.events if e.stream not in taken and e.stream not in unordered]
        taken.update(process.streams)
    for stream in sorted(unordered, key=str):
        events += _in_a_fixed_order(unordered[stream])
    events.sort(key=lambda event: event.step)
    return Process(processes[0].header, events, [s for one in processes for s in one.samples])


def _without_steady_settings(process: Process) -> None:
    """A setting that never changes is kept at the first step only."""
    for steps in process.streams.values():
        if steps[0].what is not Happening.STEP:
            continue
        alike = defaultdict(list)
        for event in steps:
            alike[id(event.entries)].append(event)
        sizes: dict[Entry, set[bytes]] = defaultdict(set)
        for events in alike.values():
            values = np.stack([event.values for event in events])
            for at, entry in enumerate(events[0].entries):
                if entry.kind is Kind.SETTING:
                    extremes = values[:, at].min(0), values[:, at].max(0)
                    sizes[entry].update(extreme.tobytes() for extreme in extremes)
        steady = {entry for entry, found in sizes.items() if len(found) == 1}
        for events in alike.values():
            places = np.flatnonzero([entry not in steady for entry in events[0].entries])
            entries = [events[0].entries[at] for at in places]
            for event in events:
                if event is not steps[0]:
                    event.entries = entries
                    event.values = event.values[places]


def read_trace(folder: Path) -> Trace:
    found = [_read_process(path) for path in sorted(folder.glob("*.jsonl"))]
    found = sorted(found, key=lambda process: list(process.header.began))
    groups: dict[object, list[Process]] = defaultdict(list)
    for number, process in enumerate(found):
        is_pooled = process.header.is_worker and not process.steps
        groups[(process.header.program, process.header.rank) if is_pooled else number].append(
            process
        )
    processes = [_joined(group) for group in groups.values()]
    if not any(process.events for process in processes):
        hidden = [spot for process in processes for spot in process.header.blind_spots]
        raise Uncheckable(f"the probe could not see {hidden[0]}" if hidden else NOTHING)
    for process in processes:
        _without_steady_settings(process)
    return Trace(sorted(processes, key=lambda process: process.header.rank))
