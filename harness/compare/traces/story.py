"""A comparison of traces in words: when, on which rank, what kind of thing, and where."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.compare.traces import PATTERN, SIZE, Process, Row, Trace
from harness.compare.traces.comparer import Difference, How, TraceComparison, nans_in
from harness.compare.traces.golden import is_detail
from harness.probe.fingerprint import measure
from harness.probe.trace import BY_HAND, Entry, Event, Happening, Kind, Mode, Role, Scope
from harness.verdict import against
from tipc_common.errors import some

EVENT_WORDS = {
    Happening.START: "model",
    Happening.BATCH: "batch",
    Happening.CALL: "call",
    Happening.BACKWARD: "backward pass",
    Happening.STEP: "step",
    Happening.END: "model",
}
_PATTERN_OF_ONE = measure(np.ones(1))[0][PATTERN]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('s', 'ch')) else 's'}"


def scalar(values: np.ndarray) -> float:
    """The number behind the fingerprint of a single value. Its pattern keeps the sign."""
    return float(values[SIZE] if values[PATTERN] * _PATTERN_OF_ONE >= 0 else -values[SIZE])


def called(event: Event) -> str:
    return event.layer or event.subject


def place_of(row: Row) -> str:
    """The layer, parameter or setting, as the program names it."""
    _, event, entry = row
    if entry.kind in (Kind.INPUT, Kind.OUTPUT):
        return (entry.name or called(event)) + entry.part
    return (entry.name or ("" if entry.part else str(entry.kind))) + entry.part


def _subject(row: Row) -> str:
    _, event, entry = row
    place = place_of(row)
    if entry.scope is Scope.SO_FAR:
        return f"the {entry.kind} of some {EVENT_WORDS[event.what]} up to this one"
    if entry.scope is Scope.ALL:
        owner = "all" if event.subject == BY_HAND else f"{event.subject}'s"
        return f"the {entry.kind} of {owner} parameters"
    use = f", in its use {entry.use}," if entry.use > 1 else ""
    return {
        Kind.WEIGHTS: f"{place} of {event.subject}",
        Kind.BATCH: f"the loader's batch{entry.part}",
        Kind.INPUT: f"the input of {place}",
        Kind.LAYER: f"the output of {place}{use}",
        Kind.OUTPUT: f"the output of {place}",
        Kind.STATISTIC: place,
        Kind.LOSS: "the loss",
        Kind.SETTING: f"{event.subject}'s {place}",
        Kind.GRADIENT: f"the gradient of {place}",
        Kind.UPDATE: f"the update of {place}",
    }[entry.kind]


def is_evaluation(process: Process, event: Event) -> bool:
    """Whether no backward pass follows this call before the next training call or step."""
    if event.what is not Happening.CALL or event.mode is not Mode.EVALUATION:
        return False
    is_past = False
    for other in process.by_step.get(event.step, ()):
        if is_past and (other.mode is Mode.TRAINING or other.what is Happening.BACKWARD):
            return other.mode is Mode.TRAINING and other.subject == event.subject
        is_past |= other is event
    return True


def _occasion(process: Process, event: Event) -> str:
    """What has just begun, if anything has."""
    before = process.by_step.get(event.step, [])
    before = before[: next((at for at, other in enumerate(before) if other is event), None)]
    if event.step == 1:
        return ""
    if any(other.what is Happening.START for other in before):
        return ", just after a load or with a new model"
    if any(other.what is Happening.CALL and is_evaluation(process, other) for other in before[:50]):
        return ", just after an evaluation"
    return ", as an epoch begins" if any(e.opens_epoch for e in (*before, event)) else ""


def when(trace: Trace, process: Process, event: Event) -> str:
    if event.what is Happening.END:
        moment = "at the end"
    elif event.what is Happening.START and event.step == 1:
        moment = "at the start" if event.number == 1 else "after a load"
    elif not process.steps and not process.count(Happening.BACKWARD):
        moment = f"at {EVENT_WORDS[event.what]} {event.number}"
    elif is_evaluation(process, event):
        since = f"after step {event.step - 1}" if event.step > 1 else "before the first step"
        moment = f"in evaluation call {event.number}, {since}"
    elif event.step > process.steps > 0:
        moment = f"after step {event.step - 1}"
    else:
        moment = f"at step {event.step}{_occasion(process, event)}"
    if any(other.header.rank for other in trace.processes):
        moment += f", on rank {process.header.rank}"
    if len({other.header.program for other in trace.processes}) > 1:
        moment += f", in {process.header.program}"
    return moment


def _form(entry: Entry) -> str:
    return f"{entry.dtype}{list(entry.shape)}"


def _error(comparison: TraceComparison, difference: Difference, whose: str) -> str:
    row = difference.row
    process, event, entry = comparison.expected.rows[row]
    then = comparison.expected.values[row]
    now = comparison.pairing.values[row]
    if difference.how is How.SETTING:
        now = comparison.ours.values[difference.our_row]
    if entry.shape in ((), (1,)) and entry.scope is Scope.ONE:
        return f"is {scalar(now):.6g}; {whose} was {scalar(then):.6g}"
    errors = comparison.pairing.errors[row]
    limits = comparison.limits[row]
    if not now[SIZE] and then[SIZE]:
        return f"is all zeros, and {whose} was not"
    if errors[SIZE] > limits[SIZE] and errors[SIZE] > errors[PATTERN] / 2:
        ratio = f"is {now[SIZE] / then[SIZE]:.5g} times as large as {whose}" if then[SIZE] else ""
        text = f"{ratio or 'is no longer zero'}: an error of {against(errors[SIZE], limits[SIZE])}"
    else:
        worse = int((errors / limits).argmax())
        text = f"has other values than {whose}: an error of {against(errors[worse], limits[worse])}"
    groups = process.header.parameter_groups.get(event.subject, [])
    if entry.scope is Scope.ALL and groups:
        moved = np.abs(now[PATTERN:] * now[SIZE] - then[PATTERN:] * then[SIZE])[: len(groups)]
        if np.count_nonzero(moved > moved.max() / 100) <= len(groups) / 2:
            text += f". Most of it is in {groups[int(moved.argmax())]}"
    return text


def describe(
    comparison: TraceComparison, difference: Difference, whose: str
) -> tuple[str, str, str]:
    """Its kind, its place, and a sentence. `whose` is such as "the golden's"."""
    event = difference.event
    how = difference.how
    noun = EVENT_WORDS[event.what]
    title = f"{noun} of {called(event)}" if event.what is Happening.CALL else noun
    if how is How.MODE and difference.our_event:
        now = difference.our_event.mode
        text = f"{called(event)} is in {now} mode; {whose} was in {event.mode} mode"
        return "mode", called(event), text
    ours = next((p for p, then in comparison.pairing.processes if then is difference.process), None)
    if how is How.MISSING and ours and ours.steps < event.step <= difference.process.steps:
        took = f"{counted(ours.steps, 'step')}; {whose} run took {difference.process.steps:,}"
        return "missing", called(event), f"this run ends after {took}"
    if how is How.MISSING:
        title = f"model {event.subject}" if event.what is Happening.START else title
        return "missing", called(event), f"{whose} run had a {title} here, and this one has none"
    if how is How.EXTRA:
        return "extra", called(event), f"this run has a {title} here, and {whose} had none"
    if how is How.DIGEST:
        text = f"a shape, a setting or a NaN differs in some {title} up to this one"
        return "setting" if event.what is Happening.STEP else "shape", called(event), text
    expected = comparison.expected.rows[difference.row] if difference.row >= 0 else None
    row = comparison.ours.rows[difference.our_row] if difference.our_row >= 0 else expected
    assert row
    if how is How.NAN:
        state = "holds NaN"
    elif how is How.INFINITY:
        state = "holds infinity" if row.entry.infinities else f"is finite, and {whose} was not"
    elif how is How.REMOVED:
        state = "no longer changes" if row.entry.kind is Kind.STATISTIC else "is gone"
    elif how is How.FORM and expected:
        state = f"is {_form(row.entry)}; {whose} was {_form(expected.entry)}"
    else:
        state = _error(comparison, difference, whose)
    return str(row.entry.kind), place_of(row), f"{_subject(row)} {state}"


def describe_nan(trace: Trace, row: int) -> str:
    """With the first entry of its event that has one, which is nearer the cause."""
    process, event, _ = trace.rows[row]
    first = next(trace.rows[at] for at in trace.rows_of(event) if trace.rows[at].entry.nans)
    start = "" if first is trace.rows[row] else f"; it first shows in {_subject(first)}"
    return f"{_subject(trace.rows[row])} holds NaN {when(trace, process, event)}{start}"


def _effect_on_the_loss(comparison: TraceComparison, first: Difference) -> str:
    for row, (process, event, entry) in enumerate(comparison.expected.rows):
        is_loss = entry.kind is Kind.LOSS and entry.scope is Scope.ONE
        if (
            is_loss
            and process is first.process
            and event.step >= first.event.step
            and row != first.row
        ):
            twin = comparison.pairing.twins[row]
            if twin >= 0 and comparison.ours.rows[twin].entry.nans:
                break
            then, now = (
                scalar(comparison.expected.values[row]),
                scalar(comparison.pairing.values[row]),
            )
            if f"{now:.4g}" != f"{then:.4g}":
                return f"loss {then:.4g} -> {now:.4g} at step {event.step}"
    return ""


def _setting_beside(comparison: TraceComparison, first: Difference, whose: str) -> str:
    """An optimiser with a closure, such as L-BFGS, uses its settings before its step ends."""
    for one in comparison.differences:
        is_beside = one.process is first.process and one.event.step == first.event.step
        is_setting = one.row >= 0 and comparison.expected.rows[one.row].entry.kind is Kind.SETTING
        if is_beside and is_setting:
            return "" if one.event is first.event else describe(comparison, one, whose)[2]
    return ""


def consequences(comparison: TraceComparison, first: Difference, whose: str) -> str:
    found = [_setting_beside(comparison, first, whose), _effect_on_the_loss(comparison, first)]
    if first.how is not How.NAN and (nan := next(nans_in(comparison.ours), None)) is not None:
        found.append(describe_nan(comparison.ours, nan))
    return "; ".join(filter(None, found))


def _names(rows: Sequence[Row]) -> list[str]:
    """A parameter goes by its layer's name."""
    names = (
        row.entry.name.rpartition(".")[0] or row.entry.name
        if is_detail(row.entry) and row.entry.kind is not Kind.LAYER
        else place_of(row)
        for row in rows
    )
    return list(dict.fromkeys(names))


def notes(comparison: TraceComparison) -> Iterator[str]:
    """What was rearranged, and what differed on the way to results that agree."""
    pairing = comparison.pairing
    ours, expected = comparison.ours, comparison.expected
    healed = [one for one in comparison.differences if not one.counts]
    moved = [
        (row, ours.rows[twin])
        for row, twin in zip(expected.rows, pairing.twins, strict=True)
        if twin >= 0 and row.entry.name != ours.rows[twin].entry.name
    ]
    still_called = {"", *(called(event) for _, event in ours.events())}
    uncalled = (called(one.event) for one in healed if one.how is How.MISSING)
    groups = {
        "Removed": _names([expected.rows[one.row] for one in healed if one.how is How.REMOVED])
        + [name for name in uncalled if name not in still_called],
        "Renamed": [f"{_names([then])[0]} to {_names([now])[0]}" for then, now in moved],
        "Added": _names([ours.rows[row] for row in pairing.added])
        + [
            f"calls of {called(one.event)}"
            for one in healed
            if one.how is How.EXTRA and called(one.event)
        ],
        "Compared as totals": [
            f"{EVENT_WORDS[e.what]} {called(e)}".strip() for e in pairing.regrouped
        ],
    }
    if comparison.first is None:
        inner = [one for one in healed if one.row >= 0 and one.how is not How.REMOVED]
        groups["Differs, but the outputs agree"] = _names(
            [expected.rows[one.row] for one in inner]
        ) + [f"the mode of {called(one.event)}" for one in healed if one.how is How.MODE]
    for title, names in groups.items():
        if names:
            yield f"{title}: {some(list(dict.fromkeys(names)), 3)}"


def seen(trace: Trace) -> str:
    """How much the probe saw."""
    processes = [process for process in trace.processes if process.events]
    calls = sum(
        events[-1].number
        for process in processes
        for events in process.streams.values()
        if events[0].what is Happening.CALL and events[0].role is not Role.HELPER
    )
    counts = [counted(calls, "call")]
    if steps := max(process.steps for process in processes):
        counts.insert(0, counted(steps, "step"))
    if len(processes) > 1:
        counts.append(counted(len(processes), "process"))
    return ", ".join(counts)


def blind_spots(comparison: TraceComparison) -> list[str]:
    expected = comparison.expected
    processes = (*comparison.ours.processes, *expected.processes)
    spots = [spot for process in processes for spot in process.header.blind_spots]
    if expected.is_partial:
        spots.append("all after the first 3 calls and steps, until `golden update` records it")
    chaotic = np.flatnonzero(comparison.is_compared & ~comparison.is_gated)
    if len(chaotic):
        process, event, _ = first = expected.rows[chaotic[0]]
        spots.append(
            f"{len(chaotic):,} of {np.count_nonzero(comparison.is_compared):,} values that are too "
            f"chaotic to gate, the first being {_subject(first)} {when(expected, process, event)}"
        )
    return list(dict.fromkeys(spots))
