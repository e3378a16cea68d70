"""Goldens of format 1, which hold the first three calls and steps, and say in words when."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from harness.compare.alignment import SizeIndex, align
from harness.compare.rows import numbered
from harness.compare.traces import NO_DIGEST, SIZE, Limits, Process, Trace, errors_between
from harness.probe.fingerprint import WIDTH, measure
from harness.probe.trace import Entry, Event, Happening, Kind, Scope

RECORDED = 3
OLD_KINDS = {
    Kind.WEIGHTS: "weights",
    Kind.INPUT: "input",
    Kind.LAYER: "forward",
    Kind.OUTPUT: "forward",
    Kind.LOSS: "loss",
    Kind.SETTING: "update",
    Kind.GRADIENT: "gradient",
    Kind.UPDATE: "update",
}
# What an entry counts as if nothing in our trace answers to it.
LOST_KINDS = {
    "weights": Kind.WEIGHTS,
    "forward": Kind.LAYER,
    "loss": Kind.LOSS,
    "gradient": Kind.GRADIENT,
    "update": Kind.UPDATE,
}
WRAPPERS = ("module", "_orig_mod", "_layers")


class _Old(NamedTuple):
    kind: str
    name: str
    shape: tuple[int, ...]
    dtype: str
    values: np.ndarray
    limits: np.ndarray
    ends_a_call: bool


def _bare(name: str, models: set[str]) -> str:
    """Without the prefixes of wrappers and of later models, which the two formats set otherwise."""
    words = name.replace("[", ".").replace("]", "").strip(".").split(".")
    while len(words) > 1 and (words[0] in models or words[0] in WRAPPERS):
        words.pop(0)
    return ".".join(words)


def _old_name(event: Event, entry: Entry, is_engine: bool) -> str:
    if entry.kind is Kind.SETTING:
        return f"{event.subject.partition('#')[0]}'s {entry.name}"
    if entry.kind in (Kind.INPUT, Kind.OUTPUT):
        return ("" if is_engine else event.layer or event.subject) + entry.part
    return entry.name + entry.part if entry.name else "loss"


def _candidates(ours: Trace) -> Iterator[tuple[int, str]]:
    """Our rows that format 1 would have recorded, with their names in it."""
    with_weights = {event.subject for _, event in ours.events() if event.what is Happening.START}
    for row, (process, event, entry) in enumerate(ours.rows):
        last = 1 if event.what is Happening.START else RECORDED
        is_early = event.number <= last and event.what is not Happening.END
        if is_early and not process.header.rank and entry.scope is Scope.ONE:
            is_engine = bool(event.mode) and event.subject not in with_weights
            if entry.kind in OLD_KINDS and entry.dtype != "python":
                yield row, _old_name(event, entry, is_engine)


def _old_entries(arrays: Mapping[str, np.ndarray]) -> Iterator[_Old]:
    kinds, names, forms = (arrays[name].tolist() for name in ("kind", "name", "form"))
    values = arrays["values"].reshape(len(kinds), WIDTH)
    limits = arrays["limits"].reshape(len(kinds), 2)
    for row, (kind, name, form) in enumerate(zip(kinds, names, forms, strict=True)):
        dtype, shape, _ = re.split(r"(\[.*\])", form)
        ends_a_call = kind == "forward" and kinds[row + 1 : row + 2] != ["forward"]
        if name.partition("[")[0] not in WRAPPERS and not name.endswith("'s initial_lr"):
            form = tuple(json.loads(shape)), dtype
            yield _Old(kind, name, *form, values[row], limits[row], ends_a_call)


def _pairs(old: Sequence[_Old], rows: list[int], names: list[str], ours: Trace) -> dict[int, int]:
    """Our row for each of these old entries of one kind, where it has one."""
    models = {event.subject for _, event in ours.events()}
    values = ours.values[rows]
    index = SizeIndex(values[:, SIZE])

    def alike(now: int, then: int) -> bool:
        return ours.rows[rows[now]].entry.shape == old[then].shape

    def twins(then: int) -> Iterator[int]:
        if np.isfinite(limits := old[then].limits).all():
            near = index.near(old[then].values[SIZE], limits[SIZE])
            agree = (errors_between(values[near], old[then].values) <= limits).all(1)
            yield from (int(now) for now in near[agree] if alike(now, then))

    sides = names, [one.name for one in old]
    ours_named, old_named = (list(numbered([_bare(n, models) for n in side])) for side in sides)
    alignment = align(ours_named, old_named, twins, alike)
    # Format 1 named a wrapped model after its wrapper, and we see more than it did.
    for then in alignment.removed:
        is_wrapper = old[then].name.startswith(("Distributed", "DataParallel", "OptimizedModule"))
        for now in alignment.added if is_wrapper else ():
            if ours.rows[rows[now]].entry.kind is not Kind.LAYER and alike(now, then):
                alignment.pairs[then] = now
                alignment.added.remove(now)
                break
    return {then: rows[now] for then, now in alignment.pairs.items()}


def _split_settings(old: list[_Old], ours: Trace) -> Iterator[_Old]:
    """Format 1 has one entry for a pair such as Adam's betas. Each takes over its change."""
    sizes: dict[str, list[float]] = defaultdict(list)
    for row, name in _candidates(ours):
        if ours.rows[row].entry.kind is Kind.SETTING and ours.rows[row].event.number == 1:
            sizes[name].append(ours.values[row, SIZE])
    for one in old:
        parts = [f"{one.name}[{at}]" for at in range(one.shape[0] if one.shape else 0)]
        if "'s " not in one.name or not parts or not all(part in sizes for part in parts):
            yield one
            continue
        now = np.array([sizes[part][0] for part in parts], np.float64)
        change = one.values[SIZE] / (measure(now)[0][SIZE] or 1)
        for part, value in zip(parts, now * change, strict=True):
            yield one._replace(name=part, shape=(), values=np.array(measure(np.array([value]))[0]))


def migrated(arrays: Mapping[str, np.ndarray], ours: Trace) -> Trace:
    """A trace with the events of ours, and in them the golden's entries."""
    old = list(_split_settings(list(_old_entries(arrays)), ours))
    candidates = list(_candidates(ours))
    placed: dict[int, int] = {}
    for kind in {one.kind for one in old}:
        places = [at for at, one in enumerate(old) if one.kind == kind]
        own = [pair for pair in candidates if OLD_KINDS[ours.rows[pair[0]].entry.kind] == kind]
        rows, names = [row for row, _ in own], [name for _, name in own]
        found = _pairs([old[at] for at in places], rows, names, ours)
        placed |= {places[then]: row for then, row in found.items()}
    contents: dict[int, list[tuple[Entry, _Old]]] = defaultdict(list)
    event = ours.rows[0].event
    for at, one in enumerate(old):
        if at in placed:
            _, event, entry = ours.rows[placed[at]]
            is_exact = one.dtype == entry.dtype or entry.dtype.startswith(("bfloat", "complex"))
            entry = entry._replace(dtype=entry.dtype if is_exact else one.dtype)
            entry = entry if entry.dtype.startswith("complex") else entry._replace(shape=one.shape)
            contents[id(event)].append((entry, one))
        elif one.kind != "input" and "'s " not in one.name:
            kind = Kind.OUTPUT if one.ends_a_call else LOST_KINDS[one.kind]
            contents[id(event)].append((Entry(kind, one.name, shape=one.shape), one))
    processes = []
    limits = []
    for process in ours.processes:
        events = []
        for event in process.events:
            if content := contents.get(id(event)):
                entries = [entry for entry, _ in content]
                values = np.array([one.values for _, one in content])
                events.append(replace(event, entries=entries, values=values, digest=NO_DIGEST))
                limits += [one.limits for _, one in content]
        processes += [Process(process.header, events)] if events else []
    golden = Trace(processes)
    measured = np.array(limits, np.float64).reshape(-1, 2)
    golden.limits = Limits(measured, measured, measured, np.isinf(measured.min(1)))
    golden.is_partial = True
    return golden
