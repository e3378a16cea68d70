"""A run's results against their golden."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from harness.compare.limits import FACTOR, MAX_LIMIT, MIN_NOISE, ONE_STEP_S_ROUNDING
from harness.compare.results import (
    LOG,
    WHOLE_LINES,
    Array,
    Key,
    Number,
    Value,
    digest_of,
    is_accuracy,
    is_loss,
    number_of,
)
from harness.compare.results.files import Written
from harness.compare.results.golden import ResultsGolden, Series, is_discrete, series_of
from harness.compare.results.lines import Tokens, is_number
from harness.compare.traces import DWINDLED, MAX_ERROR, errors_between
from tipc_common.errors import some

MAX_DRIFT = 0.1
PIXEL_ROUNDING = 0.01  # what a few flipped levels do to the fingerprint of whole numbers
MIN_VALUES_TO_EXCUSE_ONE = 20


@dataclass(frozen=True)
class Closeness:
    """How near this run's model came to the golden's, which is how near its results must come."""

    is_exact: bool = False  # every output agreed to the bit
    is_in_step: bool = False  # the weights did, so chaos had no say
    drift: float = 0.0  # the largest error of an output

    def settles(self, series: Series) -> bool:
        """Whether chance has had no say in it."""
        return (self.is_exact or self.is_in_step) and not series.is_random


@dataclass
class Finding:
    """A series of the golden, as it is now."""

    series: Series
    now: Series | None
    wrong: list[int] = field(default_factory=list)  # places among the kept values
    problem: str = ""
    is_gated: bool = True
    note: str = ""


def in_order(values: list[Value], is_unordered: bool) -> list[Value]:
    if not is_unordered or any(isinstance(value, Array) for value in values):
        return values
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _error(now: Value | int | None, then: Value | int | None, floor: float, slack: float) -> float:
    """`slack` is how many units of its last printed digit a number may be off."""
    if isinstance(now, Number) and isinstance(then, Number):
        if now.value == then.value or (math.isnan(now.value) and math.isnan(then.value)):
            return 0.0
        # A number that is printed with fewer digits than before is as right as it can be.
        rounding = max(
            slack * max(now.unit, then.unit), (now.unit != then.unit) * max(now.unit, then.unit)
        )
        excess = abs(now.value - then.value) - rounding * 1.001
        error = max(excess, 0) / (max(abs(then.value), floor) or 1e-300)
        return error if error < math.inf else math.inf
    if isinstance(now, Array) and isinstance(then, Array) and now.shape == then.shape:
        errors = errors_between(np.array(now.fingerprint), np.array(then.fingerprint))
        return float(errors.max() if now.layout == then.layout else errors[0])
    return 0.0 if now == then else math.inf


def _floor(series: Series) -> float:
    sizes = (abs(value.value) for value in series.values if isinstance(value, Number))
    return DWINDLED * max(filter(math.isfinite, sizes), default=0)


def errors_of(now: Series, then: Series, slack: float = 1) -> np.ndarray:
    """For each kept value of two series of one length, and then for the whole."""
    floor = _floor(then)
    pairs = zip((*now.values, now.whole), (*then.values, then.whole), strict=True)
    return np.array([_error(one, other, floor, slack) for one, other in pairs])


def like(then: Series, values: list[Value]) -> Series:
    return series_of(then.key, values, then.stride)


def _leeway(series: Series, value: Number | Array, drift: float) -> float:
    """How far a result may move when the outputs did by `drift`.

    A loss follows them. Pixels and accuracies move in steps, which a small drift may tip.
    """
    if isinstance(value, Array):
        return max(PIXEL_ROUNDING, math.sqrt(drift)) if value.is_whole else drift
    label = series.key.label
    is_stepped = is_accuracy(label) or (drift > ONE_STEP_S_ROUNDING and not is_loss(label))
    return min(math.sqrt(drift), MAX_LIMIT) if is_stepped else drift


def _limit(series: Series, at: int, closeness: Closeness) -> float:
    value = series.values[at] if at < len(series.values) else series.whole
    is_settled = closeness.settles(series)
    if value is None or isinstance(value, int | str) or is_discrete(value):
        return 0.0 if is_settled else series.limits[at]
    if closeness.is_exact and is_settled:
        return FACTOR * MIN_NOISE
    least = _leeway(series, value, closeness.drift)
    if at == len(series.values):  # printed digits flip here and there
        least = max(least, ONE_STEP_S_ROUNDING)
    if is_settled:
        return max(min(series.limits[at], ONE_STEP_S_ROUNDING), least)
    return max(series.limits[at], least)


def _shown(value: Value) -> str:
    if isinstance(value, Number):
        return f"{value.value:.7g}"
    if isinstance(value, Array):
        return f"shape {list(value.shape)}, size {value.fingerprint[0]:.5g}"
    return repr(value[:80])


def change_of(finding: Finding) -> tuple[str, str]:
    """The golden's value and ours: the last that is wrong, or else the last."""
    at = finding.wrong[-1] if finding.wrong else -1
    is_comparable = finding.now and len(finding.now.values) == len(finding.series.values)
    now = finding.now.values[at if is_comparable else -1] if finding.now else None
    return _shown(finding.series.values[at]), "nothing" if now is None else _shown(now)


def _judge(series: Series, now: Series, closeness: Closeness) -> Finding:
    is_settled = closeness.settles(series)
    if now.count != series.count:
        is_chance = not is_settled and (series.count_varies or closeness.drift >= MAX_DRIFT)
        problem = f"has {now.count:,} values; the golden has {series.count:,}"
        return Finding(series, now, problem="" if is_chance else problem, is_gated=not is_chance)
    errors = errors_of(now, series, slack=0 if closeness.is_exact else 1)
    limits = np.array([_limit(series, at, closeness) for at in range(len(errors))])
    kept = len(series.values)
    wrong = np.flatnonzero(errors[:kept] > limits[:kept]).tolist()
    is_answers = is_discrete(series.values[0])
    share = 0.0 if is_settled else series.may_differ
    may_be_a_tie = is_answers or kept >= MIN_VALUES_TO_EXCUSE_ONE  # that went the other way
    if may_be_a_tie and not is_settled and closeness.drift > ONE_STEP_S_ROUNDING:
        share = max(share, closeness.drift)
    excused = kept if share > MAX_LIMIT else math.ceil(share * kept)
    is_gated = excused < kept and bool(np.isfinite(limits[:kept]).any())
    finding = Finding(series, now, wrong if len(wrong) > excused else [], is_gated=is_gated)
    if finding.wrong:
        then, ours = change_of(finding)
        count = f" ({len(wrong)} of {kept} differ)" if kept > 1 else ""
        finding.problem = f"{then} -> {ours}{count}"
        if isinstance(series.values[0], Array) and errors[wrong].max() < MAX_ERROR:
            finding.problem = f"has other values, by {errors[wrong].max():.2g} of their size{count}"
    elif errors[kept] > limits[kept] and not excused:
        finding.problem = f"differs in some of its {series.count:,} values"
    return finding


def _is_twin(stray: Number, value: Number, floor: float, limit: float) -> bool:
    """One of them may be a percentage."""
    forms = (
        stray,
        Number(stray.value / 100, stray.unit / 100),
        Number(stray.value * 100, stray.unit * 100),
    )
    return any(
        _error(form, value, floor, 1) <= limit
        for form in forms
        if form.unit <= max(value.unit, abs(value.value) / 10)  # or it could be any number
    )


def _nearest_first(strays: Sequence[Number], value: Number) -> Iterator[Number]:
    """The strays are sorted. Trying all of them for every value would take too long."""
    for wanted in (value.value, value.value * 100, value.value / 100):
        at = bisect_left(strays, (wanted,))
        yield from strays[max(at - 2, 0) : at + 2]
    yield from strays


def _numbers_are_among(
    series: Series, lines: Sequence[Tokens], closeness: Closeness, is_unordered: bool
) -> bool:
    strays = [number_of(token) for tokens in lines for token in tokens if is_number(token)]
    strays = sorted(set(strays)) if is_unordered else strays
    left = iter(strays)
    floor = _floor(series)
    for at, value in enumerate(series.values):
        if not isinstance(value, Number):
            return False
        limit = min(_limit(series, at, closeness), MAX_LIMIT)
        candidates = _nearest_first(strays, value) if is_unordered else left
        if not any(_is_twin(stray, value, floor, limit) for stray in candidates):
            return False
    return True


def _answers_are_among(series: Series, lines: Sequence[Tokens], is_unordered: bool) -> bool:
    texts = [f" {' '.join(tokens)} " for tokens in lines]
    candidates = ["\n".join(texts)] if is_unordered else iter(texts)
    answers = (f" {str(value).partition('... ')[0]} " for value in series.values)
    return all(any(answer in text for text in candidates) for answer in answers)


def _told_once(wrong: list[Finding]) -> list[Finding]:
    """A text file is held both by its values and by its lines, so one change may show in both."""
    has_other_values = {one.series.key.source for one in wrong if one.series.key.line and one.now}
    has_other_lines = {one.series.key.source for one in wrong if _holds_lines(one.series.key)}

    def is_told_better(finding: Finding) -> bool:
        key = finding.series.key
        if _holds_lines(key):
            return key.source in has_other_values
        is_gone = not finding.now  # as its lines fit no pattern now
        return is_gone and key.source in has_other_lines

    return [finding for finding in wrong if not is_told_better(finding)]


def _holds_lines(key: Key) -> bool:
    return key == Key(key.source, WHOLE_LINES)


class ResultsComparison:
    def __init__(self, written: Written, golden: ResultsGolden, closeness: Closeness) -> None:
        self.written = written
        self.golden = golden
        self.closeness = closeness
        self.results = written.results(golden.patterns, golden.known)
        self.findings = [self._find(series) for series in golden.series]
        self.wrong = _told_once([finding for finding in self.findings if finding.problem])

    @cached_property
    def _new_keys(self) -> dict[tuple[int, type], list[Key]]:
        """By the count and the type of their values."""
        found = defaultdict(list)
        for key, values in self.results.series.items():
            if values and key.digest not in self.golden.known:
                found[len(values), type(values[0])].append(key)
        return dict(found)

    @cached_property
    def _new_patterns(self) -> dict[str, dict[str, None]]:
        """Of each source's lines, in their order."""
        return {
            source: {
                pattern: None
                for pattern in dict.fromkeys(pattern for pattern, _ in lines)
                if digest_of(source, pattern) not in self.golden.known
            }
            for source, lines in self.results.lines.items()
        }

    def _is_in_other_lines(self, series: Series, is_unordered: bool) -> bool:
        """Whether the golden's values all stand in lines that were reworded, or among new ones."""
        key = series.key
        new = self._new_patterns.get(key.source, {})
        lines = self.results.lines.get(key.source, []) if key.line else []
        strays = [tokens for pattern, tokens in lines if pattern == key.line or pattern in new]
        if isinstance(series.values[0], str):
            return bool(strays) and _answers_are_among(series, strays, is_unordered)
        return _numbers_are_among(series, strays, self.closeness, is_unordered)

    def _find(self, series: Series) -> Finding:
        """Under its own key, or else wherever a rewording or a new name has put it."""
        is_unordered = self.golden.is_unordered and bool(series.key.line)

        def under(key: Key) -> Finding:
            now = like(series, in_order(self.results.series[key], is_unordered))
            return _judge(series, now, self.closeness)

        own = under(series.key) if series.key in self.results.series else None
        if own and own.now and own.now.count == series.count:
            return own
        for key in self._new_keys.get((series.count, type(series.values[0])), ()):
            if not (found := under(key)).problem:
                where = "in other lines" if key.title == series.key.title else f"as {key.title}"
                found.note = f"{series.key.title} now stands {where}"
                return found
        if self._is_in_other_lines(series, is_unordered):
            return Finding(series, series, note=f"{series.key.title} now stands in other lines")
        if series.count_varies and not self.closeness.settles(series):
            return Finding(series, own.now if own else None, is_gated=False)
        return own or Finding(series, None, problem="is gone")

    def notes(self) -> Iterator[str]:
        known = self.golden.known
        groups = {
            "Moved": [finding.note for finding in self.findings if finding.note],
            "New in the log": [f"`{p[:60]}`" for p in self._new_patterns.get(LOG, ())],
            "New files": sorted(s for s in self.written.sources if digest_of(s) not in known),
        }
        for title, names in groups.items():
            if names:
                yield f"{title}: {some(list(dict.fromkeys(names)), 3)}"

    def blind_spots(self) -> list[str]:
        spots = [*self.golden.blind_spots, *self.written.blind_spots]
        if chaotic := [one.series.key.title for one in self.findings if not one.is_gated]:
            spots.append(f"results that are too chaotic to gate: {some(chaotic, 3)}")
        return list(dict.fromkeys(spots))
