"""A trace against its golden: the first thing that diverged, and what kind of thing it is."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from harness.compare.rows import Alignment, align_names
from harness.compare.traces import KINDS, Entry, Trace, errors_between
from harness.verdict import FAILED, PASSED, SKIPPED, Verdict, against
from tipc_common.errors import some

SHOWN_BEFORE = 8
SHOWN_AFTER = 22


@dataclass
class _Matching:
    rows: dict[int, int] = field(default_factory=dict)  # ours, by the golden's
    renamed: dict[str, None] = field(default_factory=dict)
    added: dict[str, None] = field(default_factory=dict)
    removed: list[Entry] = field(default_factory=list)

    def describe(self, ours: Trace) -> str:
        present = {entry.name for entry in ours.entries}
        gone = dict.fromkeys(e.name if e.name not in present else str(e) for e in self.removed)
        groups = {"Removed": gone, "Renamed": self.renamed, "Added": self.added}
        return "".join(
            f". {title}: {some(list(names), 3)}" for title, names in groups.items() if names
        )


def _by_group(trace: Trace) -> dict[tuple[str, str], dict[str, int]]:
    groups: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for row, entry in enumerate(trace.entries):
        groups[entry.group][entry.name] = row
    return groups


def _layer(entry: Entry, name: str) -> str:
    """A weight goes by its layer's name."""
    name = re.sub(r"\[.*", "", name)
    return (
        name.rpartition(".")[0] or name if entry.kind in ("weights", "gradient", "update") else name
    )


def _align(ours: Trace, golden: Trace, mine: dict[str, int], expected: dict[str, int]) -> Alignment:
    def alike(now: str, then: str) -> bool:
        return ours.entries[mine[now]].form == golden.entries[expected[then]].form

    def agree(now: str, then: str) -> bool:
        limits = golden.limits[expected[then]]
        if not alike(now, then) or (now != then and np.isinf(limits).any()):
            return False
        errors = errors_between(ours.values[mine[now]], golden.values[expected[then]])
        return bool((errors <= limits).all())

    return align_names(list(mine), list(expected), agree, alike)


def _match(ours: Trace, golden: Trace) -> _Matching:
    matching = _Matching()
    our_groups = _by_group(ours)
    gated = np.isfinite(golden.limits).any(1)
    known = {entry.name for entry in golden.entries}
    for group, expected in _by_group(golden).items():
        mine = our_groups[group]
        alignment = _align(ours, golden, mine, expected)
        for then, now in alignment.pairs.items():
            matching.rows[expected[then]] = mine[now]
            entry = golden.entries[expected[then]]
            if then != now and gated[expected[then]]:
                matching.renamed[f"{_layer(entry, then)} to {_layer(entry, now)}"] = None
        for name in alignment.added:
            if name not in known or alignment.renamed:
                matching.added[_layer(ours.entries[mine[name]], name)] = None
        removed = (expected[name] for name in alignment.removed)
        matching.removed += [golden.entries[row] for row in removed if gated[row]]
    return matching


def describe_chaos(golden: Trace) -> str:
    chaotic = [
        e for e, limits in zip(golden.entries, golden.limits, strict=True) if np.isinf(limits).all()
    ]
    if not chaotic:
        return ""
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(KINDS[e.kind] for e in chaotic).items())
    count = f"{len(chaotic)} of {len(golden.entries)}"
    return f"{count} are too chaotic to gate ({kinds}), from {chaotic[0]} on"


def compare_traces(ours: Trace, golden: Trace) -> Verdict:
    matching = _match(ours, golden)
    gated = [row for row in sorted(matching.rows) if np.isfinite(golden.limits[row]).any()]
    mine = [matching.rows[row] for row in gated]
    entries = [ours.entries[row] for row in mine]
    errors = errors_between(ours.values[mine], golden.values[gated])
    limits = golden.limits[gated].astype(np.float64)
    shares = (errors / limits).max(1, initial=0)
    reshaped = [
        entry.form != golden.entries[row].form for entry, row in zip(entries, gated, strict=True)
    ]
    diverged = np.flatnonzero((shares > 1) | np.array(reshaped, bool))
    notes = matching.describe(ours)
    if not len(diverged):
        largest = float(shares.max(initial=0))
        message = f"{len(gated)} compared; the largest error is {largest:.0%} of its limit{notes}"
        if matching.removed:
            place = matching.removed[0].name
            return Verdict(FAILED, f"{notes[2:]}. All {len(gated)} others agree", place=place)
        has_outputs = any(entry.kind == "forward" for entry in golden.entries)
        if not gated or (has_outputs and not any(entry.kind == "forward" for entry in entries)):
            return Verdict(SKIPPED, f"no output can be gated; {message}")
        return Verdict(PASSED, message, largest, 1, detail={"regrouped": bool(notes)})
    at = int(diverged[0])
    first = entries[at]
    if reshaped[at]:
        size = f"it is {first.form}, not {golden.entries[gated[at]].form}"
    elif first.is_setting or first.kind == "loss":
        size = f"its size is {ours.values[mine[at], 0]:.6g}, not {golden.values[gated[at], 0]:.6g}"
    else:
        worse = int((errors[at] / limits[at]).argmax())
        aspect = "pattern" if worse else "size"
        size = f"its {aspect} is off by {against(errors[at, worse], limits[at, worse])}"
    before = f"All before it agree, up to {entries[at - 1]}" if at else "Nothing comes before it"
    count = f"{len(diverged)} of {len(gated)} differ"
    message = f"first to diverge: {first}: {size}. {before}; {count}{notes}"
    shown = range(max(at - SHOWN_BEFORE, 0), min(at + SHOWN_AFTER, len(entries)))
    detail = {
        "kind": KINDS[first.kind],
        "shares": {str(entries[n]): float(shares[n]) for n in shown},
    }
    return Verdict(FAILED, message, float(shares[at]), 1, place=first.name, detail=detail)
