"""Accuracy, with the statistics that a finite set calls for."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from harness.checks.verdict import FAILED, Blind, Uncheckable, Verdict, against, status_of, within
from tipc_common.errors import some

Z_95 = 1.959963984540054
MOST_LISTED = 200


class Sample(NamedTuple):
    id: str
    label: str
    text: str
    confidence: float | None
    correct: bool | None


def wilson(accuracy: float, samples: int) -> tuple[float, float]:
    """The 95% interval."""
    spread = Z_95**2 / samples
    centre = (accuracy + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (accuracy * (1 - accuracy) + spread / 4)) / (1 + spread)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def paired_p(newly_wrong: int, newly_right: int) -> float:
    """McNemar's exact test, one-sided: how often a fair coin would give as many newly wrong."""
    from scipy.special import bdtr

    return float(bdtr(newly_right, newly_wrong + newly_right, 0.5)) if newly_wrong else 1.0


def detectable_drop(newly_right: int, samples: int, alpha: float) -> float:
    """The smallest drop in accuracy that would fail, beside this many newly right samples."""
    wrong = next(n for n in count(newly_right + 1) if paired_p(n, newly_right) <= alpha)
    return (wrong - newly_right) / samples


def paired(ours: Sequence[Sample], theirs: Sequence[Sample]) -> list[Sample]:
    """`theirs`, in the order of `ours`. An id that repeats pairs in order of appearance."""
    waiting: dict[str, list[Sample]] = {}
    for sample in reversed(theirs):
        waiting.setdefault(sample.id, []).append(sample)
    matched = [waiting[sample.id].pop() for sample in ours if waiting.get(sample.id)]
    if not len(matched) == len(ours) == len(theirs):
        odd = sorted({s.id for s in ours} ^ {s.id for s in theirs})
        raise Uncheckable(
            f"the samples differ: {len(ours)} here, {len(theirs)} expected"
            + (f"; only one side has {some(odd, 3)}" if odd else "")
        )
    return matched


def changed_rows(ours: Sequence[Sample], before: Sequence[Sample]) -> tuple[list[int], list[int]]:
    """The rows that are newly wrong, and those newly right."""
    pairs = list(enumerate(zip(ours, before, strict=True)))
    return (
        [row for row, (now, then) in pairs if then.correct and not now.correct],
        [row for row, (now, then) in pairs if now.correct and not then.correct],
    )


def no_worse(ours: Sequence[Sample], baseline: Sequence[Sample], alpha: float) -> Verdict:
    before = paired(ours, baseline)
    if any(sample.correct is None for sample in (*ours, *before)):
        raise Uncheckable("samples.csv does not say which samples are correct")
    if relabelled := [a.id for a, b in zip(ours, before, strict=True) if a.label != b.label]:
        raise Uncheckable(f"the labels are not the baseline's: {some(relabelled, 3)}")
    if paired_p(sum(bool(sample.correct) for sample in before), 0) > alpha:
        raise Blind("the baseline has too few correct samples for any drop to show")
    wrong, right = changed_rows(ours, before)
    p = paired_p(len(wrong), len(right))
    message = f"{len(wrong)} newly wrong, {len(right)} newly right of {len(ours)}, p = {p:.2g}"
    message += f"; a drop of {detectable_drop(len(right), len(ours), alpha):.1%} would show"
    for title, rows in (("Newly wrong", wrong), ("Newly right", right)):
        if rows:
            message += f". {title}: " + some(
                [f"{ours[r].label!r} as {ours[r].text!r}" for r in rows], 3
            )
    detail = {
        "newly_wrong": [[row, before[row].text] for row in wrong[:MOST_LISTED]],
        "newly_right": [[row, before[row].text] for row in right[:MOST_LISTED]],
        "counts": [len(wrong), len(right)],
    }
    return Verdict(status_of(p > alpha), message, p, alpha, detail=detail)


def compare_samples(
    ours: Sequence[Sample], expected: Sequence[Sample], atol: float | None, ties: Collection[str]
) -> Verdict:
    """The same samples in the same order, with the same texts and nearly the same confidence."""
    paired(ours, expected)
    if not any(sample.text for sample in expected):
        raise Uncheckable("the expected samples have no text")
    changes, largest, worst = [], 0.0, ""
    for now, then in zip(ours, expected, strict=True):
        if now.id != then.id:
            raise Uncheckable(f"the order differs: {now.id} stands where {then.id} did")
        if now.id in ties:
            continue
        labelled = (now.label or now.correct is not None) and then.correct is not None
        for column in ("text", "label", "correct") if labelled else ("text",):
            if getattr(now, column) != getattr(then, column):
                changes.append(
                    f"{now.id}: {column} {getattr(now, column)!r}, not {getattr(then, column)!r}"
                )
                break
        if (error := abs((now.confidence or 0) - (then.confidence or 0))) > largest:
            largest, worst = error, f" at {now.id}"
    if changes:
        return Verdict(FAILED, f"{len(changes)} of {len(ours)} changed: {some(changes, 3, '; ')}")
    message = (
        f"{len(ours)} texts agree; largest error in confidence{worst} {against(largest, atol)}"
    )
    return Verdict(status_of(within(largest, atol) or not largest), message, largest, atol)


def number(metrics: Mapping[str, object], name: str, whose: str = "the step") -> float:
    value = metrics.get(name)
    if value is None:
        raise Uncheckable(
            f"{whose} reports no {name}; it reports {some(list(metrics), 9) or 'nothing'}"
        )
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise Uncheckable(f"{whose} reports {name} = {value!r}")
    return value


def bounded(name: str, value: float, least: float | None, most: float | None) -> Verdict:
    if least is not None and value < least:
        return Verdict(FAILED, f"{name} is {value:.6g}, below {least:.6g}", value, least)
    if most is not None and value > most:
        return Verdict(FAILED, f"{name} is {value:.6g}, above {most:.6g}", value, most)
    return Verdict(
        status_of(True), f"{name} is {value:.6g}", value, most if least is None else least
    )
