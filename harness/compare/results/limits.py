"""Which of a run's values are results, and how far noise moves each.

A result is what the model decides. So one run has the model answer wrongly: what changes in it, and
not in a plain repeat, is a result. Clocks change in both, and paths and versions in neither.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from harness.compare.limits import FACTOR, MAX_LIMIT, MIN_NOISE, limit_for
from harness.compare.results import LOG, Array, Results, digest_of, is_accuracy, is_clock, is_metric
from harness.compare.results.comparer import errors_of, in_order, like
from harness.compare.results.files import Written
from harness.compare.results.golden import ResultsGolden, Series, as_text, is_discrete, series_of
from harness.compare.results.lines import (
    ANSWER,
    answer_patterns,
    has_free_text,
    most_general,
    skeleton_of,
)

MAX_BYTES = 190_000
MOST_VALUES = 1024  # of a series, unless the golden would then be too large
MAX_KNOWN = 3000


@dataclass(frozen=True)
class Reruns:
    repeat: Written  # with nothing changed
    others: Sequence[Written]
    amplified: Sequence[Written]
    scrambled: Written | None
    scrambled_has_finished: bool  # one that crashed says nothing of what would have followed
    repeats_exactly: bool  # the models did


def _patterns(base: Written, reruns: Reruns, is_unordered: bool) -> dict[str, list[str]]:
    runs = [reruns.repeat, *filter(None, [reruns.scrambled])]
    found = {
        source: most_general(
            pattern
            for run in runs
            for pattern in answer_patterns(lines, run.texts.get(source, []), source, is_unordered)
        )
        for source, lines in base.texts.items()
    }
    scrambled = reruns.scrambled if reruns.scrambled_has_finished and not is_unordered else None
    if scrambled and has_free_text(base.log_lines, scrambled.log_lines, found[LOG]):
        found[LOG].append(ANSWER)
    return {source: patterns for source, patterns in found.items() if patterns}


def _plain_lines(base: Written, reruns: Reruns) -> set[int]:
    """Those that stay as they are when the answers change. A bare * must not take them."""
    if reruns.scrambled is None:
        return set()
    ours, theirs = (list(map(skeleton_of, run.log_lines)) for run in (base, reruns.scrambled))
    kept = set(ours) & set(theirs)
    if len(ours) == len(theirs):  # answers may also have swapped their places
        kept -= {one for one, other in zip(ours, theirs, strict=True) if one != other}
    return {digest_of(LOG, skeleton) for skeleton in kept}


def _errors_in(series: Series, run: Results, is_unordered: bool, slack: float) -> np.ndarray | None:
    """None if the run has more or fewer of its values."""
    values = run.series.get(series.key, [])
    if len(values) != series.count:
        return None
    return errors_of(like(series, in_order(values, is_unordered)), series, slack)


def _set_limits(series: Series, groups: list[list[np.ndarray | None]]) -> None:
    """`groups` has the errors of the runs that differ by rounding, and of the amplified ones."""
    series.count_varies = any(errors is None for group in groups for errors in group)
    none = np.zeros(len(series.values) + 1)
    noise, amplified = (np.max([none, *(e for e in g if e is not None)], axis=0) for g in groups)
    is_answers = is_discrete(series.values[0])
    if is_answers:
        shares = (
            np.count_nonzero(errors[:-1]) / len(series.values) for errors in (noise, amplified)
        )
        series.may_differ = round(float(limit_for(next(shares), next(shares), 0.0)), 4)
        noise[:-1] = amplified[:-1] = 0
    limits = limit_for(noise, amplified, none + (not is_answers))
    # Noise grows as a log goes on. In a file, any row may be the noisy one.
    kept = limits[:-1]
    limits[:-1] = np.maximum.accumulate(kept) if series.key.source == LOG else kept.max()
    if any(group and all(errors is None for errors in group) for group in groups):
        limits[:] = math.inf
    series.limits = np.where(limits > MAX_LIMIT, math.inf, limits).tolist()


def _distrust_luck(found: Sequence[Series]) -> None:
    """The accuracies of one line or file count the same answers. If chance decides one of them,
    another has stayed the same in a few runs only by luck, as it moves in steps."""
    accuracies = [series for series in found if is_accuracy(series.key.label)]
    chaotic = {
        (series.key.source, series.key.line)
        for series in accuracies
        if series.may_differ > MAX_LIMIT or math.isinf(series.limits[-2])
    }
    for series in accuracies:
        if (series.key.source, series.key.line) in chaotic and not series.may_differ:
            has_moved = max(series.limits) > FACTOR * MIN_NOISE
            series.limits = series.limits if has_moved else [math.inf] * len(series.limits)


def _is_result(series: Series, repeat: np.ndarray | None, is_moved: bool, reruns: Reruns) -> bool:
    key = series.key
    is_text = isinstance(series.values[0], str)
    if is_clock(key.label) and not (is_text and key.line):
        return False
    is_named = is_metric(key.label) and not is_text and not key.repeats_label
    if repeat is None or repeat.any():
        series.is_random = True
        return not reruns.repeats_exactly and (is_named or isinstance(series.values[0], Array))
    return is_moved or is_named


def _thinned_golden(
    results: list[Results], reruns: Reruns, is_unordered: bool, most: int
) -> list[Series]:
    base, repeat, *rest = results
    others = rest[: len(reruns.others)]
    amplified = rest[len(others) : len(others) + len(reruns.amplified)]
    found = []
    for key, values in base.series.items():
        shuffled = is_unordered and bool(key.line)
        series = series_of(key, in_order(values, shuffled), math.ceil(len(values) / most))
        is_moved = False
        if reruns.scrambled and (reruns.scrambled_has_finished or key in rest[-1].series):
            errors = _errors_in(series, rest[-1], shuffled, 0)
            is_moved = errors is None or bool(errors.any())
        if _is_result(series, _errors_in(series, repeat, shuffled, 0), is_moved, reruns):
            groups = (
                [_errors_in(series, r, shuffled, 1) for r in g]
                for g in ([repeat, *others], amplified)
            )
            _set_limits(series, list(groups))
            found.append(series)
    _distrust_luck(found)
    return found


def measure_results(
    base: Written, reruns: Reruns, is_unordered: bool, redact: Callable[[str], str]
) -> ResultsGolden:
    patterns = _patterns(base, reruns, is_unordered)
    plain = _plain_lines(base, reruns)
    runs = [
        base,
        reruns.repeat,
        *reruns.others,
        *reruns.amplified,
        *filter(None, [reruns.scrambled]),
    ]
    results = [run.results(patterns, plain) for run in runs]
    lines = (digest_of(source, p) for source, found in results[0].lines.items() for p, _ in found)
    known = [*map(digest_of, base.sources), *lines, *(key.digest for key in results[0].series)]
    golden = ResultsGolden([], patterns, set(list(dict.fromkeys(known))[:MAX_KNOWN]), is_unordered)
    if not reruns.scrambled_has_finished:
        golden.blind_spots.append(
            "results that are not named like a metric, as the program fails on wrong answers"
        )
    most = MOST_VALUES
    while True:
        golden.series = _thinned_golden(results, reruns, is_unordered, most)
        # What holds a secret is left out, as it could never match its placeholder.
        golden.series = [one for one in golden.series if redact(repr(one)) == repr(one)]
        used = {(one.key.source, one.key.line) for one in golden.series}
        golden.patterns = {
            source: kept
            for source, found in patterns.items()
            if (kept := [p for p in found if ANSWER in p and (source, p) in used])
        }
        size = len(as_text(golden).encode())
        if size <= MAX_BYTES:
            return golden
        if most == 1:
            fitting = len(golden.series) * MAX_BYTES // size * 3 // 4
            golden.blind_spots.append(f"{len(golden.series) - fitting:,} results, for want of room")
            golden.series = golden.series[:fitting]
            return golden
        most = max(most // 4, 1)
