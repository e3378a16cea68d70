"""One table of samples against another."""

from collections.abc import Collection, Sequence
from itertools import compress
from operator import ne
from typing import Any

from harness.compare.rows import matching_rows
from harness.compare.statistics import detectable_drop, paired_p
from harness.verdict import (
    FAILED,
    PASSED,
    SKIPPED,
    Uncheckable,
    Verdict,
    against,
    status_of,
    within,
)
from tipc_common.errors import some
from tipc_common.results.tables import Samples, are_arrays

MAX_LISTED = 200


def paired(ours: Samples, theirs: Samples) -> Samples:
    """`theirs`, in the order of `ours`."""
    rows = matching_rows(ours.ids, theirs.ids)
    return theirs if rows is None else theirs.take(rows)


def differing_rows(ours: Any, theirs: Any) -> list[int]:
    if are_arrays(ours, theirs):
        return list(ours.differing(theirs))
    return [] if ours == theirs else list(compress(range(len(ours)), map(ne, ours, theirs)))


def _telling_rows(ours: Any, theirs: Any, tied_rows: Collection[int]) -> list[int]:
    """Among them are those that lost their confidence, and the one whose error is largest."""
    if are_arrays(ours, theirs):
        return list(ours.furthest(theirs, tied_rows))
    return differing_rows(ours, theirs)


def changed_rows(ours: Samples, before: Samples) -> tuple[list[int], list[int]]:
    """The rows that are newly wrong, and those newly right."""
    rows = differing_rows(ours.correct, before.correct)
    return [row for row in rows if before.correct[row]], [row for row in rows if ours.correct[row]]


def accuracy(samples: Samples) -> float:
    return samples.correct.count(True) / len(samples)


def no_worse(ours: Samples, baseline: Samples, alpha: float) -> Verdict:
    """Skipped if no result could fail against this baseline."""
    before = paired(ours, baseline)
    if not (ours.scored and before.scored):
        raise Uncheckable("samples.csv does not say which samples are correct")
    if relabelled := differing_rows(ours.labels, before.labels):
        names = some([ours.ids[row] for row in relabelled], 3)
        raise Uncheckable(f"the labels are not the baseline's: {names}")
    if paired_p(before.correct.count(True), 0) > alpha:
        return Verdict(SKIPPED, "the baseline has too few correct samples for any drop to show")
    wrong, right = changed_rows(ours, before)
    p = paired_p(len(wrong), len(right))
    message = f"{len(wrong)} newly wrong, {len(right)} newly right of {len(ours)}, p = {p:.2g}"
    message += f"; a drop of {detectable_drop(len(right), len(ours), alpha):.1%} would show"
    for title, rows in (("Newly wrong", wrong), ("Newly right", right)):
        if rows:
            answers = [f"{ours.labels[row][:80]!r} as {ours.texts[row][:80]!r}" for row in rows]
            message += f". {title}: {some(answers, 3)}"
    detail = {
        "newly_wrong": [[row, before.texts[row][:200]] for row in wrong[:MAX_LISTED]],
        "newly_right": [[row, before.texts[row][:200]] for row in right[:MAX_LISTED]],
        "counts": [len(wrong), len(right)],
    }
    return Verdict(status_of(p > alpha), message, p, alpha, detail=detail)


def compare_samples(
    ours: Samples,
    expected: Samples,
    atol: float | None,
    tied_rows: Collection[int] = (),
    labelled: bool = True,
) -> Verdict:
    """The same answers, with nearly the same confidence. A tie excuses no label."""
    expected = paired(ours, expected)
    if not any(expected.texts):
        raise Uncheckable("the expected samples have no text")
    columns: dict[str, tuple[Sequence[object], Sequence[object]]] = {}
    columns["text"] = (ours.texts, expected.texts)
    if labelled and any(expected.labels):
        columns["label"] = (ours.labels, expected.labels)
    if labelled and expected.correct.count(None) < len(expected):
        columns["correct"] = (ours.correct, expected.correct)
    changes: dict[int, str] = {}
    for name, (now, then) in columns.items():
        for row in differing_rows(now, then):
            if name == "label" or row not in tied_rows:
                changes.setdefault(row, f"{name} {now[row]!r:.80}, not {then[row]!r:.80}")
    largest = 0.0
    worst = ""
    for row in _telling_rows(ours.confidences, expected.confidences, tied_rows):
        mine = ours.confidences[row]
        theirs = expected.confidences[row]
        if mine is None:
            changes.setdefault(row, "it has no confidence")
        elif theirs is not None and row not in tied_rows and abs(mine - theirs) > largest:
            largest = abs(mine - theirs)
            worst = f" at {ours.ids[row]}"
    if changes:
        listed = [f"{ours.ids[row]}: {changes[row]}" for row in sorted(changes)]
        return Verdict(FAILED, f"{len(changes)} of {len(ours)} changed: {some(listed, 3, '; ')}")
    message = f"{len(ours)} samples agree"
    if expected.confidences.count(None) == len(expected):
        return Verdict(PASSED, message)
    if largest or atol is not None:
        message += f"; largest error in confidence{worst} {against(largest, atol)}"
    passed = within(largest, atol) or not largest
    return Verdict(status_of(passed), message, largest, atol)
