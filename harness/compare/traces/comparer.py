"""A trace against its reference: what differs, which of that counts, and what came first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from harness.compare.limits import FACTOR, MAX_LIMIT, MIN_NOISE
from harness.compare.traces import NO_DIGEST, Process, Trace, errors_between
from harness.compare.traces.golden import is_detail
from harness.compare.traces.pairing import POOLED, REMOVED, UNPAIRED, Pairing
from harness.probe.trace import Entry, Event, Happening, Kind, Mode, Role, Scope

STEPS_BEFORE_CHAOS = 3  # after the last at which the weights agreed to the bit
# An output with a wider limit than this does not vouch for what happened on the way to it.
VOUCHING_LIMIT = 0.05
NEVER = 2**62  # as a step


class How(Enum):
    VALUES = auto()
    FORM = auto()  # its shape or its type
    NAN = auto()
    INFINITY = auto()
    MODE = auto()
    REMOVED = auto()  # an entry
    MISSING = auto()  # a whole event
    EXTRA = auto()
    DIGEST = auto()  # something exact, in events that were thinned out
    SETTING = auto()  # one that is constant in the reference


@dataclass
class Difference:
    how: How
    process: Process
    event: Event  # the reference's, if it has one
    counts: bool  # or else it has healed, and is a note
    row: int = UNPAIRED  # of the reference
    our_row: int = UNPAIRED
    our_event: Event | None = None


def nans_in(trace: Trace) -> Iterator[int]:
    """The rows that no sound run has: NaN in an output, a loss or the weights."""
    for row in trace.nan_rows:
        process, event, entry = trace.rows[row]
        is_result = entry.kind is Kind.OUTPUT and event.role is Role.MODEL
        if is_result or entry.kind is Kind.LOSS:
            may_overflow = process.header.scales_loss and event.mode is not Mode.EVALUATION
            yield from () if may_overflow else [row]
        elif entry.kind is Kind.WEIGHTS and event.what is not Happening.START:
            yield row


class TraceComparison:
    def __init__(self, ours: Trace, expected: Trace) -> None:
        self.ours = ours
        self.expected = expected
        self.pairing = pairing = Pairing(ours, expected)
        self._is_weight = expected.where(lambda _, entry: entry.kind is Kind.WEIGHTS)
        self._last_exact = self._last_exact_steps()
        self.is_in_step = self._rows_within(STEPS_BEFORE_CHAOS)
        stored = expected.limits
        self.limits = np.where(self.is_in_step[:, None], stored.in_step, stored.measured)
        self._gate_the_first_difference()
        # While the weights agree to the bit, chance has had no say.
        self.varies = stored.varies & np.isinf(self.limits).all(1)
        self.is_compared = (pairing.twins >= 0) | (pairing.twins == POOLED)
        self.is_gated = self.is_compared & np.isfinite(self.limits).any(1)
        self.shares = (pairing.errors / self.limits).max(1, initial=0)
        self._has_models = any(event.role is not Role.HELPER for _, event in expected.events())
        self.is_decisive = expected.where(self._is_decisive)
        found = [*self._row_differences(), *self._event_differences(), *self._nans()]
        self.differences = sorted(found, key=self._time_of)

    def _last_exact_steps(self) -> dict[int, int]:
        """By process. While two runs' weights agree to the bit, chaos has not begun."""
        last_exact: dict[int, int] = {}
        has_parted: set[int] = set()
        for row in np.flatnonzero(self._is_weight).tolist():
            process, event, _ = self.expected.rows[row]
            if id(process) in has_parted:
                continue
            is_exact = self.pairing.is_exact[row]
            if event.what is Happening.STEP:
                if is_exact:
                    last_exact[id(process)] = event.step
                else:
                    has_parted.add(id(process))
            elif event.what is Happening.START and event.step == 1:
                last_exact[id(process)] = 0
                if not is_exact and self.pairing.twins[row] != UNPAIRED:
                    has_parted.add(id(process))
                    del last_exact[id(process)]
        return last_exact

    def _rows_within(self, steps: int) -> np.ndarray:
        """Those up to this many steps after the last at which the weights agreed to the bit."""
        last_exact = [self._last_exact.get(id(p), -np.inf) for p, _ in self.expected.events()]
        return np.asarray(self.expected.steps <= self.expected.by_event(last_exact, float) + steps)

    def _gate_the_first_difference(self) -> None:
        """After steps that agreed to the bit, a loss or gradient is never too chaotic to gate.

        That leaves out the updates and single gradients, as some are nothing but rounding.
        Until an update differs, a forward pass has only its own rounding.
        """
        expected = self.expected
        is_near = self._rows_within(1)
        differs = is_near & ~self.pairing.is_exact
        is_update = expected.where(lambda event, _: event.what is Happening.STEP)
        is_total = expected.where(
            lambda _, entry: entry.kind in (Kind.LOSS, Kind.GRADIENT) and not is_detail(entry)
        )
        owners = expected.by_event([id(process) for process, _ in expected.events()], int)
        for process in (one for one in expected.processes if id(one) in self._last_exact):
            is_own = is_near & (owners == id(process))
            has_moved = np.logical_or.accumulate(is_own & is_update & differs)
            rows = is_own & ~has_moved
            self.limits[rows] = np.minimum(
                self.limits[rows], expected.limits.on_equal_weights[rows]
            )
            parted_at = expected.steps[is_own & is_total & differs].min(initial=NEVER)
            rows = is_own & is_total & (expected.steps > 1) & (expected.steps <= parted_at)
            self.limits[rows] = np.minimum(self.limits[rows], MAX_LIMIT)

    def _is_decisive(self, event: Event, entry: Entry) -> bool:
        """Whether it is something that the program computes for its own sake."""
        if entry.scope is Scope.SO_FAR:
            return event.role is not Role.HELPER and entry.kind is not Kind.BATCH
        if entry.kind is Kind.OUTPUT:
            return event.role is not Role.HELPER or not self._has_models
        if entry.kind is Kind.WEIGHTS:
            return event.what is not Happening.START
        return entry.kind not in (Kind.BATCH, Kind.INPUT, Kind.LAYER)

    @cached_property
    def _vouchers(self) -> set[object]:
        """The events, steps and models that have a tightly gated result."""
        found: set[object] = set()
        is_tight = self.is_compared & self.is_decisive & (self.limits <= VOUCHING_LIMIT).all(1)
        for row in np.flatnonzero(is_tight):
            process, event, entry = self.expected.rows[row]
            if entry.kind in (Kind.OUTPUT, Kind.LOSS) and entry.scope is Scope.ONE:
                found |= {id(event), (id(process), event.step), (id(process), event.subject)}
        return found

    def _heals(self, process: Process, event: Event) -> bool:
        """Whether a difference inside this event can be left to the results that follow it."""
        if event.what is Happening.CALL and event.role is Role.MODEL:
            return id(event) in self._vouchers
        if event.what in (Happening.START, Happening.END):
            return (id(process), event.subject) in self._vouchers
        return (id(process), event.step) in self._vouchers

    def _how(self, row: int) -> How | None:
        twin = self.pairing.twins[row]
        then = self.expected.rows[row].entry
        now = self.ours.rows[twin].entry if twin >= 0 else then
        if now.nans and not then.nans and not self.expected.rows[row].process.header.scales_loss:
            return How.NAN
        if self.varies[row]:
            return None
        if now.shape != then.shape and then.scope is Scope.ONE:
            return How.FORM
        if bool(now.infinities) != bool(then.infinities) and self.is_gated[row]:
            return How.INFINITY
        if self.shares[row] > 1:
            return How.FORM if now.dtype != then.dtype else How.VALUES
        return How.FORM if now.dtype != then.dtype and then.kind is Kind.OUTPUT else None

    def _row_differences(self) -> Iterator[Difference]:
        twins = self.pairing.twins
        lost = {id(event) for _, event in self.pairing.missing}
        is_sound = self.pairing.is_alike & (self.shares <= 1)
        for row in np.flatnonzero(~is_sound).tolist():
            process, event, entry = self.expected.rows[row]
            twin = int(twins[row])
            if twin == REMOVED and id(event) not in lost and not self.varies[row]:
                # A parameter may be fused with others, and the step's totals then speak for it.
                is_needed = self.is_decisive[row] and not is_detail(entry)
                is_needed |= entry.kind is Kind.STATISTIC and entry.name in self._our_weights
                counts = bool(is_needed) or not self._heals(process, event)
                yield Difference(How.REMOVED, process, event, counts, row)
            elif self.is_compared[row] and (how := self._how(row)):
                counts = bool(self.is_decisive[row]) or not self._heals(process, event)
                yield Difference(how, process, event, counts, row, twin)

    @cached_property
    def _our_weights(self) -> set[str]:
        return {entry.name for _, _, entry in self.ours.rows if entry.kind is Kind.WEIGHTS}

    def _is_chance(self, event: Event) -> bool:
        rows = self.expected.rows_of(event)
        return bool(self.varies[rows.start : rows.stop].any())

    def _event_differences(self) -> Iterator[Difference]:
        process_of = {id(event): process for process, event in self.expected.events()}
        for ours, expected in self.pairing.events:
            process = process_of[id(expected)]
            if ours.mode is not expected.mode:
                counts = not self._heals(process, expected)
                yield Difference(How.MODE, process, expected, counts, our_event=ours)
            stream = process.streams[expected.stream]
            is_thinned = len(stream) < stream[-1].number
            if is_thinned and expected.digest not in (ours.digest, NO_DIGEST):
                counts = expected.role is not Role.HELPER
                yield Difference(How.DIGEST, process, expected, counts, our_event=ours)
        yield from self._changed_constants()
        for process, event in self.pairing.missing:
            if not self._is_chance(event) and event.what is not Happening.END:
                is_call = event.what is Happening.CALL and event.role is Role.MODEL
                is_needed = is_call or event.what in (Happening.BACKWARD, Happening.STEP)
                counts = is_needed or not self._heals(process, event)
                yield Difference(How.MISSING, process, event, counts)
        for process, event in self.pairing.extra:
            if event.what not in (Happening.START, Happening.END):
                ends = (stream[-1] for stream in process.streams.values())
                if not any(end.what is event.what and self._is_chance(end) for end in ends):
                    yield Difference(How.EXTRA, process, event, event.what is Happening.STEP)

    def _changed_constants(self) -> Iterator[Difference]:
        """Settings that only our run changes. The reference has them at its first step alone."""
        firsts: dict[object, int] = {}
        process_of = {id(event): process for process, event in self.expected.events()}
        paired = set(self.pairing.twins.tolist())
        for ours, expected in self.pairing.events:
            if expected.what is not Happening.STEP or self.expected.is_partial:
                continue
            process = process_of[id(expected)]
            for row in self.expected.rows_of(expected) if expected.number == 1 else ():
                firsts[id(process), expected.subject, self.expected.rows[row].entry[:2]] = row
            for our_row, entry in zip(self.ours.rows_of(ours), ours.entries, strict=True):
                if entry.kind is not Kind.SETTING or our_row in paired:
                    continue
                row = firsts.get((id(process), expected.subject, entry[:2]), UNPAIRED)
                if row != UNPAIRED:
                    errors = errors_between(self.ours.values[our_row], self.expected.values[row])
                    if errors.max() > FACTOR * MIN_NOISE:
                        yield Difference(How.SETTING, process, expected, True, row, our_row)

    def _nans(self) -> Iterator[Difference]:
        """Also where the reference has no such entry, or has a NaN itself."""
        partners = {id(ours): expected for ours, expected in self.pairing.processes}
        for our_row in nans_in(self.ours):
            process, event, _ = self.ours.rows[our_row]
            yield Difference(
                How.NAN, partners.get(id(process), process), event, True, UNPAIRED, our_row
            )
            return

    @cached_property
    def _places(self) -> dict[int, float]:
        """Each event's place in its process. One of ours comes right after its twin."""
        places: dict[int, float] = {
            id(event): at
            for process in self.expected.processes
            for at, event in enumerate(process.events)
        }
        twins = {id(ours): places[id(expected)] for ours, expected in self.pairing.events}
        for process in self.ours.processes:
            last = -1.0
            for event in process.events:
                last = twins.get(id(event), last)
                places.setdefault(id(event), last if id(event) in twins else last + 0.5)
        return places

    @cached_property
    def _turns(self) -> dict[int, int]:
        """Programs run in turn, and the ranks of one side by side."""
        counts: dict[int, int] = defaultdict(int)
        turns = {}
        for process in self.expected.processes:
            turns[id(process)] = counts[process.header.rank]
            counts[process.header.rank] += 1
        return turns

    def _time_of(self, difference: Difference) -> tuple[float, ...]:
        event = difference.event
        within = -1.0
        if difference.how is How.DIGEST:
            within = np.inf
        elif difference.row >= 0 and difference.how is not How.SETTING:
            within = difference.row - self.expected.rows_of(event).start
        elif difference.how is How.NAN:
            within = np.inf
        turn = self._turns.get(id(difference.process), 0)
        return turn, event.step, self._places[id(event)], within, difference.process.header.rank

    @cached_property
    def first(self) -> Difference | None:
        """The earliest that counts, or else the healed one just before it that led to it."""
        counted = next((one for one in self.differences if one.counts), None)
        if counted is None:
            return None
        seen: set[object] = set()
        started = {
            event.subject
            for event in counted.process.events
            if event.what is Happening.CALL
            and event.step >= counted.event.step
            and event.number == 1
        }
        for one in self.differences:
            if one is counted:
                break
            series = (
                one.event.stream,
                one.how,
                one.row >= 0 and self.expected.rows[one.row].entry[:4],
            )
            is_new = series not in seen
            seen.add(series)
            if self._leads_to(one, counted, started) and is_new:
                return one
        return counted

    def _leads_to(self, healed: Difference, counted: Difference, started: set[str]) -> bool:
        event = healed.event
        if healed.process is not counted.process or healed.how in (How.EXTRA, How.MISSING):
            return False
        if event.what is Happening.BATCH:  # a loader may be one ahead
            return event.step >= counted.event.step - 1
        if healed.how is How.REMOVED and event.what is not Happening.STEP:
            return False  # what it did, if anything, shows in the next layer
        return event.step == counted.event.step or (
            event.what is Happening.START and event.subject in started
        )

    def share_of(self, difference: Difference) -> float | None:
        """Its error, as a multiple of its limit."""
        return float(self.shares[difference.row]) if difference.how is How.VALUES else None

    @property
    def largest_share(self) -> float:
        """Of the errors that have not healed."""
        return float(self.shares[self.is_gated & (self.shares <= 1)].max(initial=0))

    @property
    def gates_a_result(self) -> bool:
        """An export has only its weights, and they are its result."""
        wanted = self.is_decisive if self.is_decisive.any() else ~self.is_decisive
        return bool((self.is_gated & wanted).any())

    @property
    def is_exact(self) -> bool:
        """Whether the models' weights, and all that they computed, agree to the bit."""
        twins = self.pairing.twins
        counted = (self.is_decisive & (twins != UNPAIRED)) | (self._is_weight & (twins >= 0))
        return bool(self.pairing.is_exact[counted].all())

    @property
    def stays_in_step(self) -> bool:
        """Whether a training that rounding could have led astray went the reference's own way."""
        stored = self.expected.limits
        return bool((stored.in_step < stored.measured).any() and self.is_in_step.all())

    @property
    def drift(self) -> float:
        """The largest error of an output."""
        is_output = self.expected.where(
            lambda _, entry: entry.kind is Kind.OUTPUT and entry.scope is Scope.ONE
        )
        return float(self.pairing.errors[self.is_decisive & is_output].max(initial=0))
