"""Which entry of our trace answers to which of the reference's, whatever was rearranged."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

import numpy as np

from harness.compare.alignment import SizeIndex, align
from harness.compare.traces import PATTERN, SIZE, Process, Trace, errors_between
from harness.compare.traces.golden import is_detail
from harness.probe.trace import Entry, Event, Happening, Kind, Role, Scope

Item = TypeVar("Item")

UNPAIRED = -1  # our trace says nothing of this row
REMOVED = -2  # our trace ought to have it, and has not
POOLED = -3  # it is compared as part of a total
LOOKAHEAD = 64  # events that may have been inserted in one place
NAME_TOLERANCE = 1e-3  # within which arrays count as the same, where a limit is yet unknown


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Hashable, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _pair_processes(ours: Sequence[Process], expected: Sequence[Process]) -> dict[int, Process]:
    """By the expected one's place. A program may be renamed, or be given other arguments."""
    pairs: dict[int, Process] = {}
    free = [process for process in ours if process.events]
    for facts in (("program", "command"), ("program",), ()):
        names = (*facts, "rank", "is_worker")
        for at, process in enumerate(expected):
            wanted = [getattr(process.header, name) for name in names]
            for other in free if at not in pairs and process.events else ():
                if [getattr(other.header, name) for name in names] == wanted:
                    pairs[at] = other
                    free = [one for one in free if one is not other]
                    break
    return pairs


def _family(event: Event) -> tuple[Happening, str]:
    """The events that may stand in for one another. A step is the same under any optimiser."""
    return event.what, "" if event.what is Happening.STEP else event.subject


def _rows_by_kind(trace: Trace, event: Event) -> dict[Hashable, list[int]]:
    kind_of = attrgetter("entry.kind", "entry.scope")
    return _grouped(trace.rows_of(event), lambda row: kind_of(trace.rows[row]))


def _is_complete(streams: Sequence[Sequence[Event]]) -> bool:
    return all(len(stream) == stream[-1].number for stream in streams)


class Pairing:
    def __init__(self, ours: Trace, expected: Trace) -> None:
        self.ours = ours
        self.expected = expected
        self.twins = np.full(len(expected.rows), UNPAIRED)  # our row for each expected one
        self.is_alike = np.zeros(len(expected.rows), bool)  # its twin surely has the same form
        self.events: list[tuple[Event, Event]] = []  # ours, and the expected one
        self.missing: list[tuple[Process, Event]] = []  # of the expected events
        self.extra: list[tuple[Process, Event]] = []  # of ours, with the expected process
        self.added: list[int] = []  # our rows
        self.regrouped: list[Event] = []  # expected events that are compared as totals
        self.processes: list[tuple[Process, Process]] = []
        self._scales: dict[int, float] = {}  # our total over the expected one, for pooled rows
        self._is_rearranged = False  # whether this process has its parameters in another order
        self._sizes_only: list[int] = []
        pairs = _pair_processes(ours.processes, expected.processes)
        for at, process in enumerate(expected.processes):
            if at in pairs:
                self.processes.append((pairs[at], process))
                self._pair_events(pairs[at], process)
            else:
                self._lose(process, process.events)
        paired = self.twins >= 0
        # Our values, in the rows of the expected ones. Rows without a twin show no error.
        self.values = expected.values.copy()
        self.values[paired] = ours.values[self.twins[paired]]
        self.values[self._sizes_only, PATTERN:] = expected.values[self._sizes_only, PATTERN:]
        self.values[list(self._scales), SIZE] *= np.array(list(self._scales.values()), np.float32)
        self.errors = errors_between(self.values, expected.values, expected.floors)
        self.is_exact = paired & ~self.errors.any(1)
        self.is_exact[self._sizes_only] = False

    def _lose(self, process: Process, events: Iterable[Event]) -> None:
        for event in events:
            self.missing.append((process, event))
            self.twins[self.expected.rows_of(event)] = REMOVED

    def _pair_models(self, ours: Process, expected: Process) -> dict[str, str]:
        """The expected name for each of ours. Threads number their models in any order."""
        mine, theirs = (
            _grouped(
                (e for e in side.events if e.subject and e.what is not Happening.STEP),
                lambda event: event.subject,
            )
            for side in (ours, expected)
        )
        firsts = [[events[0] for events in side.values()] for side in (mine, theirs)]
        has_threads = any(event.unordered for event in expected.events)
        names = [
            [*side, at] if has_threads else list(side) for at, side in enumerate((mine, theirs))
        ]
        counts = len(mine), len(theirs)

        def twins(then: int) -> Iterator[int]:
            for now in range(counts[0]) if then < counts[1] else ():
                if self._same_values(firsts[0][now], firsts[1][then]):
                    yield now

        def alike(now: int, then: int) -> bool:
            if now >= counts[0] or then >= counts[1]:
                return (now, then) == counts
            return firsts[0][now].role is firsts[1][then].role

        alignment = align(names[0], names[1], twins, alike)
        pairs = {now: then for then, now in alignment.pairs.items() if then < counts[1]}
        # A model whose class was renamed, beside helpers that came or went.
        for now, then in zip(
            (
                at
                for at in alignment.added
                if at < counts[0] and firsts[0][at].role is not Role.HELPER
            ),
            (
                at
                for at in alignment.removed
                if at < counts[1] and firsts[1][at].role is not Role.HELPER
            ),
            strict=False,
        ):
            pairs[now] = then
        renamed = {firsts[0][now].subject: firsts[1][then].subject for now, then in pairs.items()}
        return {str(name): renamed.get(str(name), f"{name}, new") for name in mine}

    def _same_values(self, ours: Event, expected: Event) -> bool:
        """By the last of the entries that both would have."""
        rows = [
            [
                row
                for row in trace.rows_of(event)
                if trace.rows[row].entry.scope is not Scope.SO_FAR
                and trace.rows[row].entry.kind not in (Kind.STATISTIC, Kind.LAYER)
            ][-2:]
            for trace, event in ((self.ours, ours), (self.expected, expected))
        ]
        if (ours.what, ours.mode, len(rows[0])) != (expected.what, expected.mode, len(rows[1])):
            return False
        limits = self.expected.limits.measured[rows[1]]
        errors = errors_between(self.ours.values[rows[0]], self.expected.values[rows[1]])
        shapes = [self.ours.rows[row].entry.shape for row in rows[0]]
        if shapes != [self.expected.rows[row].entry.shape for row in rows[1]]:
            return False
        is_weights = expected.what is Happening.START
        return bool((errors <= (NAME_TOLERANCE if is_weights else limits)).all())

    def _pair_events(self, ours: Process, expected: Process) -> None:
        names = self._pair_models(ours, expected)
        self._is_rearranged = False
        self._settings = {
            (event.stream, self.ours.rows[row].entry.name): row
            for event in reversed(ours.events)
            if event.what is Happening.STEP and event.number == 1
            for row in self.ours.rows_of(event)
        }
        mine = _grouped(ours.events, lambda e: (e.what, names.get(_family(e)[1], "")))
        theirs = _grouped(expected.events, _family)
        # The starting weights show whether the totals of the steps can be compared in full.
        for family in sorted(theirs, key=lambda family: theirs[family][0].what is Happening.STEP):
            self._pair_family(expected, mine.pop(family, []), theirs[family])
        self.extra += [(expected, event) for events in mine.values() for event in events]

    def _pair_family(self, process: Process, ours: list[Event], expected: list[Event]) -> None:
        mine, theirs = (
            list(_grouped(side, attrgetter("stream")).values()) for side in (ours, expected)
        )
        if not (_is_complete(mine) and _is_complete(theirs)) or self.expected.is_partial:
            self._pair_by_number(process, mine, theirs)
            return
        by_step = [
            _grouped(side, lambda e: 0 if e.unordered else e.step) for side in (ours, expected)
        ]
        if expected[0].what in (Happening.START, Happening.END):  # these may move in time
            by_step = [{0: ours}, {0: expected}]
        for step, events in by_step[1].items():
            self._pair_within_a_step(process, by_step[0].pop(step, []), events)
        self.extra += [(process, event) for events in by_step[0].values() for event in events]

    def _pair_by_number(
        self, process: Process, ours: list[list[Event]], expected: list[list[Event]]
    ) -> None:
        """Streams that were thinned, or of which the reference knows only the start."""
        mine, theirs = ([events[0].stream for events in side] for side in (ours, expected))
        alignment = align(mine, theirs, lambda _: (), lambda a, b: mine[a][-1] is theirs[b][-1])
        for then, now in alignment.pairs.items():
            by_number = {event.number: event for event in ours[now]}
            for event in expected[then]:
                if event.number in by_number:
                    self._pair_entries(by_number[event.number], event)
                elif event.number > ours[now][-1].number:
                    self._lose(process, [event])
            if not self.expected.is_partial:
                last = expected[then][-1].number
                self.extra += [(process, event) for event in ours[now] if event.number > last]
        self._lose(process, (event for then in alignment.removed for event in expected[then]))
        if not self.expected.is_partial:
            self.extra += [(process, event) for now in alignment.added for event in ours[now]]

    def _by_value(self, ours: list[Event], expected: list[Event]) -> dict[int, int]:
        """Our place for each expected event that has a twin, in the same order."""
        pairs = {}
        start = 0
        for then, event in enumerate(expected):
            for now in range(start, min(start + LOOKAHEAD, len(ours))):
                if self._same_values(ours[now], event):
                    pairs[then] = now
                    start = now + 1
                    break
        return pairs

    def _by_place(self, ours: list[Event], expected: list[Event]) -> dict[int, int]:
        """The nth call of each layer in each mode; then, of those left, each mode for the other."""
        pairs: dict[int, int] = {}
        for key in (attrgetter("layer", "mode"), attrgetter("layer")):
            free = defaultdict(list)
            for now in sorted(set(range(len(ours))) - set(pairs.values()), reverse=True):
                free[key(ours[now])].append(now)
            for then, event in enumerate(expected):
                if then not in pairs and free[key(event)]:
                    pairs[then] = free[key(event)].pop()
        return pairs

    def _pair_within_a_step(
        self, process: Process, ours: list[Event], expected: list[Event]
    ) -> None:
        pairs = dict(enumerate(range(len(expected))))
        if len(ours) != len(expected):
            pairs = self._by_value(ours, expected)
            lost = [event for then, event in enumerate(expected) if then not in pairs]
            if not all(event.role is Role.PART and event is not expected[-1] for event in lost):
                if ours and self._pool(ours, expected):
                    return
                pairs = self._by_place(ours, expected)
        for then, now in pairs.items():
            self._pair_entries(ours[now], expected[then])
        taken = set(pairs.values())
        self._lose(process, (event for then, event in enumerate(expected) if then not in pairs))
        self.extra += [(process, event) for now, event in enumerate(ours) if now not in taken]

    def _pool(self, ours: list[Event], expected: list[Event]) -> bool:
        """Compare totals, if the same values were only cut into other batches or optimisers."""

        def totals(trace: Trace, events: list[Event]) -> dict[Hashable, list[int]]:
            rows = (row for event in events for row in trace.rows_of(event))
            return _grouped(
                (row for row in rows if _can_be_pooled(trace.rows[row].entry)),
                lambda row: (*trace.rows[row].event.stream[2:], *trace.rows[row].entry[:3]),
            )

        mine = totals(self.ours, ours)
        scales: dict[int, float] = {}
        for key, rows in totals(self.expected, expected).items():
            now, then = _total(self.ours, mine.get(key, [])), _total(self.expected, rows)
            if now[0] == then[0]:
                scale = now[1] / then[1] if then[1] else 1 + now[1]
                scales |= dict.fromkeys(rows, scale)
            elif self.expected.rows[rows[0]].entry.kind is not Kind.INPUT:
                return False
        if scales:
            self._scales |= scales
            self.twins[list(scales)] = POOLED
            self.regrouped.append(expected[0])
        return bool(scales)

    def _pair_entries(self, ours: Event, expected: Event) -> None:
        self.events.append((ours, expected))
        mine, theirs = self.ours.rows_of(ours), self.expected.rows_of(expected)
        if ours.entries == expected.entries:
            self.twins[theirs.start : theirs.stop] = mine
            self.is_alike[theirs.start : theirs.stop] = True
        elif [entry[:5] for entry in ours.entries] == [entry[:5] for entry in expected.entries]:
            self.twins[theirs.start : theirs.stop] = mine
        else:
            self._pair_changed_entries(ours, expected)
        if expected.what is Happening.START:
            paired = self.twins[theirs.start : theirs.stop]
            is_other = (paired == REMOVED).any() or (np.diff(paired[paired >= 0]) < 0).any()
            is_other |= ours.detailed and expected.detailed and len(mine) != len(theirs)
            self._is_rearranged |= bool(is_other)
        elif expected.what is Happening.STEP and self._is_rearranged:
            for row in theirs:
                entry = self.expected.rows[row].entry
                if entry.scope is Scope.ALL and entry.kind is Kind.UPDATE:
                    self.twins[row] = UNPAIRED  # it is of sampled values, which are now others
                elif entry.scope is Scope.ALL:
                    self._sizes_only.append(row)

    def _pair_changed_entries(self, ours: Event, expected: Event) -> None:
        """Kind by kind, so that a model's own output is never taken for a layer."""
        mine = _rows_by_kind(self.ours, ours)
        theirs = _rows_by_kind(self.expected, expected)
        for key, rows in theirs.items():
            entry = self.expected.rows[rows[0]].entry
            if entry.kind is Kind.SETTING:
                self._pair_settings(ours, mine.get(key, []), rows)
            elif key in mine or not (is_detail(entry) or entry.scope is Scope.SO_FAR):
                self._pair_rows(mine.get(key, []), rows, expected.detailed or not is_detail(entry))
            elif ours.detailed and entry.scope is Scope.ONE:
                self.twins[rows] = REMOVED
        if expected.detailed and not self.expected.is_partial:
            new = (rows for key, rows in mine.items() if key not in theirs)
            self.added += [r for rows in new for r in rows if is_detail(self.ours.rows[r].entry)]

    def _pair_settings(self, ours: Event, mine: list[int], theirs: list[int]) -> None:
        """One that our run never changes stands at its first step."""
        by_name = {self.ours.rows[row].entry.name: row for row in mine}
        for row in theirs:
            name = self.expected.rows[row].entry.name
            self.twins[row] = by_name.get(name, self._settings.get((ours.stream, name), UNPAIRED))

    def _pair_rows(self, mine: list[int], theirs: list[int], is_whole: bool) -> None:
        """`is_whole` says that the reference has all rows of this kind, and not a selection."""
        now_entries = [self.ours.rows[row].entry for row in mine]
        then_entries = [self.expected.rows[row].entry for row in theirs]
        values = self.ours.values[mine]
        index = SizeIndex(values[:, SIZE])

        def alike(now: int, then: int) -> bool:
            return now_entries[now].shape == then_entries[then].shape

        def twins(then: int) -> Iterator[int]:
            limits = self.expected.limits.measured[theirs[then]]
            limits = np.where(np.isfinite(limits), limits, NAME_TOLERANCE)
            wanted = self.expected.values[theirs[then]]
            near = index.near(wanted[SIZE], limits[SIZE])
            agree = (errors_between(values[near], wanted) <= limits).all(1)
            return (now for now in near[agree].tolist() if alike(now, then))

        names = [entry[1:4] for entry in now_entries], [entry[1:4] for entry in then_entries]
        is_selection = not is_whole and set(names[1]) <= set(names[0])
        alignment = align(names[0], names[1], (lambda _: ()) if is_selection else twins, alike)
        for then, now in alignment.pairs.items():
            self.twins[theirs[then]] = mine[now]
        self.twins[[theirs[then] for then in alignment.removed]] = REMOVED
        if is_whole and not self.expected.is_partial:
            self.added += [mine[now] for now in alignment.added]


def _can_be_pooled(entry: Entry) -> bool:
    if entry.scope is Scope.ALL:
        return entry.kind is not Kind.UPDATE
    return entry.scope is Scope.ONE and entry.kind in (
        Kind.BATCH,
        Kind.INPUT,
        Kind.OUTPUT,
        Kind.LOSS,
    )


def _total(trace: Trace, rows: Sequence[int]) -> tuple[int, float]:
    """The count of the values, and their norm. Losses and scalars are added up instead."""
    entries = [trace.rows[row].entry for row in rows]
    sizes = trace.values[list(rows), SIZE].astype(np.float64)
    if entries and entries[0].kind is Kind.LOSS:
        return 1, float(sizes.sum())
    counts = np.array([math.prod(entry.shape) for entry in entries], np.int64)
    return int(counts.sum()), math.sqrt((counts * sizes**2).sum())
