"""Two traces of one model, wherever both saw the same input."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from harness.compare.traces import Trace, errors_between
from harness.probe.trace import Kind, Mode, Role, Rows, Samples
from harness.verdict import FAILED, SKIPPED, Verdict, against, status_of, within

SAME_INPUT = 1e-5
MAX_BATCHES = 8


@dataclass
class Match:
    """Our call against one of the other step's, on the samples that both were given."""

    error: float
    output: str
    problem: str
    ours: Samples
    theirs: Samples
    rows: tuple[int, int]  # of a shared sample, in our call and in theirs
    outputs: list[tuple[Rows, Rows]]  # ours and theirs, for the shared samples


def _shape(rows: Rows) -> tuple[int, ...]:
    return tuple(length for length in rows.shape if length != 1)


def _axes(call: Samples) -> set[tuple[str, int]]:
    """How many each output has, with and without those of length one."""
    return {("all", len(r.shape)) for r in call.outputs} | {
        ("long", len(_shape(r))) for r in call.outputs
    }


def _distances(ours: Rows, theirs: Rows) -> np.ndarray:
    """[our samples, their samples]"""
    return np.asarray(errors_between(ours.values[:, None], theirs.values[None]).max(-1))


def _shared_inputs(ours: Samples, theirs: Samples) -> np.ndarray:
    """An eager model may be given more than its export takes, such as the labels."""
    is_swapped = len(ours.inputs) > len(theirs.inputs)
    fewer, more = (theirs, ours) if is_swapped else (ours, theirs)
    shared = np.ones((len(fewer.inputs[0].values), len(more.inputs[0].values)), bool)
    for rows in fewer.inputs:
        alike = [_distances(rows, other) for other in more.inputs if _shape(other) == _shape(rows)]
        shared &= np.min(alike, axis=0) < SAME_INPUT if alike else False
    return shared.T if is_swapped else shared


def _output_pairs(ours: Samples, theirs: Samples, errors: np.ndarray) -> list[tuple[int, int]]:
    """One to one: by name, else by order. Only where neither tells, each takes the nearest left."""
    names = {rows.name: at for at, rows in enumerate(theirs.outputs)}
    named = [(at, names[rows.name]) for at, rows in enumerate(ours.outputs) if rows.name in names]
    if len(named) == min(errors.shape):
        return named
    if ours.ordered and theirs.ordered and errors.shape[0] == errors.shape[1]:
        return [(at, at) for at in range(len(errors))]
    left = np.minimum(errors, 1e12)
    pairs = []
    for _ in range(min(errors.shape)):
        now, then = named.pop() if named else np.unravel_index(left.argmin(), left.shape)
        pairs.append((int(now), int(then)))
        left[now, :] = left[:, then] = math.inf
    return pairs


def _only(rows: Rows, samples: np.ndarray) -> Rows:
    return rows._replace(values=rows.values[samples])


def _match(ours: Samples, theirs: Samples, mine: np.ndarray, others: np.ndarray) -> Match:
    errors = np.array(
        [
            [
                errors_between(one.values[mine], other.values[others]).max()
                if _shape(one) == _shape(other)
                else math.inf
                for other in theirs.outputs
            ]
            for one in ours.outputs
        ]
    )
    pairs = _output_pairs(ours, theirs, errors)
    now, then = max(pairs, key=errors.__getitem__)
    one, other = ours.outputs[now], theirs.outputs[then]
    name = one.name.strip("[]") or "the output"
    problem = f"{name} has the shape {list(one.shape)} for each sample, not {list(other.shape)}"
    problem = problem if _shape(one) != _shape(other) else ""
    rows = int(mine[0]), int(others[0])
    outputs = [(_only(ours.outputs[a], mine), _only(theirs.outputs[b], others)) for a, b in pairs]
    return Match(float(errors[now, then]), name, problem, ours, theirs, rows, outputs)


def matches_between(ours: Sequence[Samples], theirs: Sequence[Samples]) -> Iterator[Match]:
    """For each of our samples that they saw too. Of their models, the nearest one counts."""
    for call in ours:
        best: dict[int, Match] = {}
        for other in theirs:
            # A backbone takes the same images as the whole model, and gives another kind of thing.
            if _axes(call).isdisjoint(_axes(other)):
                continue
            shared = _shared_inputs(call, other)
            if len(mine := np.flatnonzero(shared.any(1))):
                match = _match(call, other, mine, shared[mine].argmax(1))
                for sample in mine.tolist():
                    best[sample] = min(best.get(sample, match), match, key=lambda one: one.error)
        yield from best.values()


def samples_of(trace: Trace) -> list[Samples]:
    return [one for process in trace.processes for one in process.samples]


def paired_inputs(ours: Samples, theirs: Samples, rows: tuple[int, int]) -> dict[str, str]:
    """The names of our inputs, by theirs that hold the same sample."""
    pairs: dict[str, str] = {}
    for one in ours.inputs:
        for other in theirs.inputs:
            is_free = other.name not in pairs and one.name not in pairs.values()
            if (
                is_free
                and _shape(one) == _shape(other)
                and _distances(one, other)[rows] < SAME_INPUT
            ):
                pairs[other.name] = one.name
    return pairs


def _batches(trace: Trace) -> Iterator[tuple[tuple[int, ...], np.ndarray, list[list[int]]]]:
    """Of each model's first calls: its input's shape and values, and its outputs' shapes."""
    for _, event in trace.events():
        is_whole = event.role is Role.MODEL and event.mode is Mode.EVALUATION
        if is_whole and event.number <= MAX_BATCHES and event.entries[:1]:
            outputs = (one for one in event.entries if one.kind is Kind.OUTPUT and one.shape)
            if event.entries[0].kind is Kind.INPUT:
                yield event.entries[0].shape, event.values[0], [list(one.shape) for one in outputs]


def _rearranged(ours: Trace, theirs: Trace) -> Iterator[tuple[list[int], list[int]]]:
    """An output whose batch axis has moved has no samples to match, but has as many values."""
    for (shape, values, outputs), (other_shape, others, expected) in product(
        _batches(ours), _batches(theirs)
    ):
        if shape == other_shape and errors_between(values, others).max() < SAME_INPUT:
            for one, other in product(outputs, expected):
                if one not in expected and math.prod(one) == math.prod(other):
                    yield one, other


def compare_outputs(ours: Trace, theirs: Trace, limit: float | None, whose: str) -> Verdict:
    matches = list(matches_between(samples_of(ours), samples_of(theirs)))
    if not matches:
        for shape, others in _rearranged(ours, theirs):
            message = (
                f"on the same batch, its output has the shape {shape}, not {others} as in {whose}"
            )
            return Verdict(FAILED, message)
        return Verdict(
            SKIPPED, f"none of its models has an input and a kind of output that {whose} had"
        )
    worst = max(matches, key=lambda match: match.error)
    shared = f"on {len(matches)} shared inputs"
    if worst.problem:
        return Verdict(FAILED, f"{shared}, {worst.problem} as in {whose}", place=worst.output)
    message = f"{shared}, the largest error, in {worst.output}, is {against(worst.error, limit)}"
    return Verdict(status_of(within(worst.error, limit)), message, worst.error, limit)
