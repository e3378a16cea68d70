"""A trace with its limits, as a file that stays small however long the run was."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.compare.traces import NO_DIGEST, Limits, Process, Trace
from harness.compare.traces.reading import entry_from, event_from, only
from harness.probe.trace import DENSE_EVENTS, Entry, Event, Header, Kind, Scope, stride_at
from tipc_common.errors import InputError
from tipc_common.results.arrays import loaded, read_arrays, write_arrays
from tipc_common.results.reader import reading

FORMAT = 2
MAX_BYTES = 800_000  # which leaves the results' golden a share of the megabyte
FIRST_DETAILS = 16_000
ALWAYS_KEPT = 3  # events at the start of each stream
DETAIL_KINDS = (Kind.WEIGHTS, Kind.LAYER, Kind.STATISTIC, Kind.GRADIENT, Kind.UPDATE)
STEPS_PER_OCTAVE = 8  # limits are stored as whole steps on a logarithmic scale
UNGATED = 255
SMALLEST_LIMIT = 2.0**-28


def is_detail(entry: Entry) -> bool:
    """Whether it is about one layer or one parameter."""
    return entry.kind in DETAIL_KINDS and entry.scope is Scope.ONE


def _kept_events(events: list[Event], most: int) -> Iterator[Event]:
    """Evenly spaced ones of a stream, with its first and last, and those with details."""
    count = events[-1].number
    stride = max(stride_at(count), 1 << ((count - 1) // most).bit_length())
    for event in events:
        is_edge = event.number <= ALWAYS_KEPT or event is events[-1]
        if is_edge or event.detailed or not event.number % stride:
            yield event


def _detail_strides(trace: Trace, most: int) -> dict[int, int]:
    """By each event's id. The first event of every stream comes before the second of any."""
    turns = [
        (turn, event)
        for process in trace.processes
        for events in process.streams.values()
        for turn, event in enumerate(event for event in events if event.detailed)
    ]
    sizes = {id(event): sum(map(is_detail, event.entries)) for _, event in turns}
    firsts = sum(sizes[id(event)] for turn, event in turns if not turn)
    strides = {}
    for turn, event in sorted(turns, key=lambda pair: pair[0]):
        if not turn or sizes[id(event)] <= most - firsts:
            strides[id(event)] = 1 if turn else -(-firsts // most) or 1
            most -= sizes[id(event)] if turn else 0
    return strides


def thinned(trace: Trace, most_events: int, most_details: int) -> Trace:
    strides = _detail_strides(trace, most_details)
    rows: list[int] = []
    processes = []
    for process in trace.processes:
        kept = {id(e) for one in process.streams.values() for e in _kept_events(one, most_events)}
        has_gaps = {
            stream: sum(id(event) in kept for event in events) < events[-1].number
            for stream, events in process.streams.items()
        }
        events = []
        for event in (event for event in process.events if id(event) in kept):
            stride = strides.get(id(event), 0)
            places = [
                at
                for at, entry in enumerate(event.entries)
                if not is_detail(entry) or (stride and not at % stride)
                if entry.scope is not Scope.SO_FAR or has_gaps[event.stream]
            ]
            rows += [trace.rows_of(event)[at] for at in places]
            digest = event.digest if has_gaps[event.stream] else NO_DIGEST
            events.append(only(event, places, digest=digest, detailed=stride == 1))
        spots = list(process.header.blind_spots)
        if (stride := max((strides.get(id(e), 1) for e in process.events), default=1)) > 1:
            spots.append(f"all but one in {stride} of the layers and parameters, for want of room")
        processes.append(Process(replace(process.header, began=(), blind_spots=spots), events))
    small = Trace(processes)
    small.limits = Limits(*(column[rows] for column in vars(trace.limits).values()))
    return small


def _packed(limits: np.ndarray) -> np.ndarray:
    steps = np.ceil(np.log2(np.maximum(limits, SMALLEST_LIMIT) / SMALLEST_LIMIT) * STEPS_PER_OCTAVE)
    return np.minimum(steps, UNGATED).astype(np.uint8)


def _unpacked(steps: np.ndarray) -> np.ndarray:
    return np.where(steps == UNGATED, np.inf, SMALLEST_LIMIT * 2 ** (steps / STEPS_PER_OCTAVE))


def _write(path: Path, trace: Trace) -> None:
    entries: dict[Entry, int] = {}
    rows = [entries.setdefault(row.entry, len(entries)) for row in trace.rows]
    processes = [
        {
            "header": vars(process.header),
            "events": [
                {**vars(event), "entries": len(event.entries), "values": None}
                for event in process.events
            ],
        }
        for process in trace.processes
    ]
    outline = json.dumps({"processes": processes, "entries": list(entries)})
    write_arrays(
        path,
        {
            "format": FORMAT,
            "outline": np.frombuffer(outline.encode(), np.uint8),
            "entries": np.diff(np.array(rows, np.int32), prepend=np.int32(0)),
            "values": trace.values,
            "limits": _packed(trace.limits.measured),
            "limits_in_step": _packed(trace.limits.in_step),
            "limits_on_equal_weights": _packed(trace.limits.on_equal_weights),
            "varies": trace.limits.varies,
        },
    )


def write_golden(path: Path, trace: Trace) -> None:
    """Thinned until it fits."""
    most_events = DENSE_EVENTS
    most_details = FIRST_DETAILS
    while True:
        small = thinned(trace, most_events, most_details)
        _write(path, small)
        if path.stat().st_size <= MAX_BYTES or most_events == most_details == 1:
            return
        details = sum(is_detail(row.entry) for row in small.rows)
        if most_events == 1 or (2 * details > len(small.rows) and most_details > 1):
            most_details = max(min(details, most_details) * 3 // 4, 1)
        else:
            most_events //= 2


def read_golden(path: Path, ours: Trace) -> Trace:
    """`ours` shows a golden of format 1 where its entries belong."""
    stored = read_arrays(path).arrays
    with reading(path):
        arrays = {name: loaded(array) for name, array in stored.items()}
        if arrays["format"] > FORMAT:
            raise InputError(f"{path} has a newer format; upgrade rscan to read it")
        if arrays["format"] == 1:
            from harness.compare.traces.format_1 import migrated

            return migrated(arrays, ours)
        outline = json.loads(arrays["outline"].tobytes())
        table = [entry_from(fields) for fields in outline["entries"]]
        entries = [table[at] for at in np.cumsum(arrays["entries"])]
        row = 0
        processes = []
        for process in outline["processes"]:
            events = []
            for fields in process["events"]:
                span = slice(row, row + fields["entries"])
                content = {"entries": entries[span], "values": arrays["values"][span]}
                events.append(event_from(fields | content))
                row = span.stop
            processes.append(Process(Header(**process["header"]), events))
        trace = Trace(processes)
        arrays.setdefault("limits_on_equal_weights", arrays["limits_in_step"])  # it came later
        measured, in_step, on_equal_weights = (
            _unpacked(arrays[name]).reshape(row, 2)
            for name in ("limits", "limits_in_step", "limits_on_equal_weights")
        )
        trace.limits = Limits(measured, in_step, on_equal_weights, arrays["varies"].reshape(row))
        return trace
