"""What the probe recorded in one step of a suite, with a row for each entry."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from harness.probe.fingerprint import WIDTH
from harness.probe.trace import Entry, Event, Happening, Header, Kind, Samples, Scope

SIZE = 0
PATTERN = 1
NO_DIGEST = -1  # in a golden, where runs that ought to agree did not
MAX_ERROR = 1e9
# A loss or a gradient may dwindle, or cross zero. Its error is then measured against this share
# of the largest size that it has had.
DWINDLED = 0.01


@dataclass
class Process:
    header: Header
    events: list[Event]
    samples: list[Samples] = field(default_factory=list)

    @cached_property
    def streams(self) -> dict[object, list[Event]]:
        found: dict[object, list[Event]] = defaultdict(list)
        for event in self.events:
            found[event.stream].append(event)
        return dict(found)

    @cached_property
    def by_step(self) -> dict[int, list[Event]]:
        found = defaultdict(list)
        for event in self.events:
            found[event.step].append(event)
        return dict(found)

    def count(self, what: Happening) -> int:
        """With the events that were thinned out."""
        return sum(events[-1].number for events in self.streams.values() if events[0].what is what)

    @cached_property
    def steps(self) -> int:
        return max((event.step for event in self.events if event.what is Happening.STEP), default=0)


class Row(NamedTuple):
    process: Process
    event: Event
    entry: Entry


_row = partial(tuple.__new__, Row)  # several times as fast as Row(), for millions of rows


@dataclass
class Limits:
    """For each row, of its size and of its pattern. Infinite for what is too chaotic to gate."""

    measured: np.ndarray  # [rows, 2]
    in_step: np.ndarray  # [rows, 2], until a few steps after the weights last agreed to the bit
    on_equal_weights: np.ndarray  # [rows, 2], until the first update that differs
    varies: np.ndarray  # [rows]: even its shape or its presence is a matter of chance

    @classmethod
    def uniform(cls, rows: int, limit: float) -> "Limits":
        limits = np.full((3, rows, 2), limit)
        return cls(limits[0], limits[1], limits[2], np.zeros(rows, bool))


class Trace:
    def __init__(self, processes: list[Process]) -> None:
        self.processes = processes
        self.rows: list[Row] = []
        self._first_rows: dict[int, int] = {}
        values = [np.zeros((0, WIDTH), np.float32)]
        for process in processes:
            for event in process.events:
                self._first_rows[id(event)] = len(self.rows)
                self.rows += map(_row, zip(repeat(process), repeat(event), event.entries))
                values += [event.values] if event.entries else []
        self.values = np.concatenate(values, dtype=np.float32)
        self.limits = Limits.uniform(len(self.rows), np.inf)
        self.is_partial = False  # it says nothing of what it lacks, as a golden of format 1

    def rows_of(self, event: Event) -> range:
        first = self._first_rows[id(event)]
        return range(first, first + len(event.entries))

    def events(self) -> Iterator[tuple[Process, Event]]:
        return ((process, event) for process in self.processes for event in process.events)

    @property
    def trains(self) -> bool:
        return any(event.what is Happening.BACKWARD for _, event in self.events())

    @property
    def runs_side_by_side(self) -> bool:
        """Whether ranks or threads may print their lines in any order."""
        return any(process.header.rank or event.unordered for process, event in self.events())

    @cached_property
    def series(self) -> list[np.ndarray]:
        """The rows of each thing that is measured again and again, in the order of time."""
        series: list[np.ndarray] = []
        for process in self.processes:
            for events in process.streams.values():
                found = defaultdict(list)
                for event in events:
                    for row, entry in enumerate(event.entries, self._first_rows[id(event)]):
                        found[entry[:5]].append(row)
                series += map(np.array, found.values())
        return series

    @cached_property
    def steps(self) -> np.ndarray:
        """Of each row."""
        return self.by_event([event.step for _, event in self.events()], int)

    def by_event(self, facts: Sequence[Any], dtype: type) -> np.ndarray:
        """One fact for each event, to one for each row."""
        counts = [len(event.entries) for _, event in self.events()]
        return np.repeat(np.array(facts, dtype), np.array(counts, int))

    def where(self, test: Callable[[Event, Entry], bool]) -> np.ndarray:
        """For each row. The test may ask only what stays the same throughout a series."""
        found = np.zeros(len(self.rows), bool)
        for rows in self.series:
            found[rows] = test(*self.rows[rows[0]][1:])
        return found

    @cached_property
    def nan_rows(self) -> list[int]:
        return [row for row, (_, _, entry) in enumerate(self.rows) if entry.nans]

    @cached_property
    def floors(self) -> np.ndarray:
        floors = np.zeros(len(self.rows))
        for rows in self.series:
            entry = self.rows[rows[0]].entry
            is_total = entry.kind is Kind.GRADIENT and entry.scope is Scope.ALL
            is_scalar = entry.kind in (Kind.LOSS, Kind.OUTPUT) and entry.shape in ((), (1,))
            if is_total or (is_scalar and entry.scope is Scope.ONE):
                floors[rows] = DWINDLED * np.maximum.accumulate(self.values[rows, SIZE])
        return floors


def errors_between(
    ours: np.ndarray, expected: np.ndarray, floors: np.ndarray | float = 0.0
) -> np.ndarray:
    """[..., WIDTH] to [..., 2]: the relative change of size, and the change of pattern."""
    ours = ours.astype(np.float64)
    expected_size = expected[..., SIZE].astype(np.float64)
    scale = np.maximum(expected_size, floors)
    with np.errstate(all="ignore"):
        size = np.abs(ours[..., SIZE] - expected_size) / scale
        weight = np.where(scale > 0, expected_size / scale, 1)
    size = np.where(ours[..., SIZE] == expected_size, 0, size)
    pattern = np.abs(ours[..., PATTERN:] - expected[..., PATTERN:]).max(-1) * weight
    return np.minimum(np.nan_to_num(np.stack([size, pattern], -1), nan=MAX_ERROR), MAX_ERROR)
