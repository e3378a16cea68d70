"""What the page draws of a comparison of traces, as plain values that `run.json` can hold."""

import math
from collections.abc import Iterator
from typing import Any

from harness.compare.traces import SIZE, Process, Trace
from harness.compare.traces.comparer import Difference, TraceComparison
from harness.compare.traces.golden import is_detail
from harness.compare.traces.story import is_evaluation, scalar
from harness.probe.trace import Event, Happening, Kind, Scope
from tipc_common.render import significant

MAX_POINTS = 300
MAX_MARKS = 60
MAX_LEAVES = 600


def _rows(trace: Trace, process: Process, kind: Kind, name: str) -> dict[int, int]:
    """The first row of each step, thinned evenly."""
    found: dict[int, int] = {}
    latest: dict[object, int] = {}  # a constant setting is stored at its stream's first step alone
    what = Happening.STEP if kind is Kind.SETTING else Happening.BACKWARD
    for event in (event for event in process.events if event.what is what):
        for row, entry in zip(trace.rows_of(event), event.entries, strict=True):
            if entry.kind is kind and entry.name == name and entry.scope is Scope.ONE:
                latest[event.subject] = row
                break
        if event.subject in latest:
            found.setdefault(event.step, latest[event.subject])
    steps = list(found)
    return {step: found[step] for step in {*steps[:: len(steps) // MAX_POINTS + 1], *steps[-1:]}}


def _marks(process: Process) -> dict[str, list[int]]:
    firsts: dict[int, Event] = {}
    for event in process.events:
        if event.what is Happening.CALL:
            firsts.setdefault(event.step, event)
    evaluations = [step for step, event in firsts.items() if is_evaluation(process, event)]
    epochs = {e.step for e in process.events if e.opens_epoch and e.step <= process.steps}
    marks = {"epoch": sorted(epochs), "evaluation": evaluations}
    return {name: steps for name, steps in marks.items() if len(steps) <= MAX_MARKS}


def curves(comparison: TraceComparison) -> list[dict[str, Any]]:
    """The loss and the rate of the process that diverged, or else of the first that trained."""
    first = comparison.first
    pairs = [pair for pair in comparison.pairing.processes if pair[0].steps > 1]
    pairs.sort(key=lambda pair: not (first and pair[1] is first.process))
    found = []
    for ours, expected in pairs[:1]:
        for title, kind, name in (("loss", Kind.LOSS, ""), ("learning rate", Kind.SETTING, "lr")):
            observed = [
                (step, significant(scalar(comparison.ours.values[row]), 5))
                for step, row in sorted(_rows(comparison.ours, ours, kind, name).items())
                if not comparison.ours.rows[row].entry.nans
            ]
            band = []
            for step, row in sorted(_rows(comparison.expected, expected, kind, name).items()):
                value = scalar(comparison.expected.values[row])
                # A rate's band is too thin to see, and would only stretch the axis of a constant.
                limit = comparison.limits[row, SIZE] if kind is Kind.LOSS else 0.0
                margin = significant(abs(value) * limit, 2) if math.isfinite(limit) else None
                band.append((step, significant(value, 5), margin))
            diverges = first.event.step if first and first.process is expected else None
            if observed:
                curve = {"title": title, "observed": observed, "expected": band}
                found.append(curve | {"marks": _marks(ours), "diverges": diverges})
    return found


def _leaves(comparison: TraceComparison, event: Event, kind: Kind) -> Iterator[list[Any]]:
    wrong = {one.row for one in comparison.differences}
    kinds = (Kind.INPUT, Kind.LAYER, Kind.OUTPUT) if kind is Kind.LAYER else (kind,)
    for row, entry in zip(comparison.expected.rows_of(event), event.entries, strict=True):
        if entry.kind in kinds and entry.scope is Scope.ONE:
            name = (entry.name or f"({entry.kind})") + entry.part
            share = significant(comparison.shares[row], 2) if comparison.is_gated[row] else None
            yield [name, share, row in wrong]


def tree(comparison: TraceComparison, first: Difference) -> dict[str, Any] | None:
    """The layers or parameters of the event that diverged, around the first that is wrong."""
    entry = comparison.expected.rows[first.row].entry if first.row >= 0 else None
    kind = entry.kind if entry and is_detail(entry) else Kind.LAYER
    if not any(one.kind is kind and is_detail(one) for one in first.event.entries):
        return None
    leaves = list(_leaves(comparison, first.event, kind))
    at = next((at for at, (_, _, is_wrong) in enumerate(leaves) if is_wrong), 0)
    start = max(at - MAX_LEAVES // 2, 0)
    return {
        "model": first.event.subject,
        "kind": str(kind),
        "leaves": leaves[start : start + MAX_LEAVES],
    }
