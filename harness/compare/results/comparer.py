"""A run's results against their golden."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.compare.limits import FACTOR, MAX_LIMIT, MIN_NOISE, ONE_STEP_S_ROUNDING
from harness.compare.results import (
    LOG,
    WHOLE_LINES,
    Array,
    Key,
    Number,
    Results,
    Value,
    digest_of,
    is_accuracy,
    is_loss,
    number_of,
)
from harness.compare.results.files import Written
from harness.compare.results.golden import ResultsGolden, Series, is_discrete, series_of
from harness.compare.results.lines import is_number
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


def _stray_values(results: Results, series: Series, known: set[int]) -> list[Value]:
    """Those of the lines that are new, or that have this series' own pattern."""
    key = series.key
    lines = [
        tokens
        for pattern, tokens in results.lines.get(key.source, ())
        if pattern == key.line or digest_of(key.source, pattern) not in known
    ]
    if isinstance(series.values[0], str):
        return [f" {' '.join(tokens)} " for tokens in lines]
    return [number_of(token) for tokens in lines for token in tokens if is_number(token)]


def _are_among(
    series: Series, strays: Sequence[Value], closeness: Closeness, ordered: bool
) -> bool:
    """Whether the golden's values all stand in lines that were reworded, or among new ones."""
    floor = _floor(series)

    def is_twin(stray: Value, at: int) -> bool:
        value = series.values[at]
        if isinstance(stray, str):
            return isinstance(value, str) and f" {value.partition('... ')[0]} " in stray
        assert isinstance(stray, Number)
        forms = (
            stray,
            Number(stray.value / 100, stray.unit / 100),
            Number(stray.value * 100, stray.unit * 100),
        )
        limit = min(_limit(series, at, closeness), MAX_LIMIT)
        assert isinstance(value, Number)
        return any(
            _error(form, value, floor, 1) <= limit
            for form in forms
            if form.unit <= max(value.unit, abs(value.value) / 10)  # or it could be any number
        )

    left = iter(strays)
    return all(
        any(is_twin(stray, at) for stray in (left if ordered else strays))
        for at in range(len(series.values))
    )


def find(series: Series, results: Results, golden: ResultsGolden, closeness: Closeness) -> Finding:
    """Under its own key, or else wherever a rewording or a new name has put it."""
    is_unordered = golden.is_unordered and bool(series.key.line)

    def under(key: Key) -> Finding:
        return _judge(series, like(series, in_order(results.series[key], is_unordered)), closeness)

    own = under(series.key) if series.key in results.series else None
    if own and own.now and own.now.count == series.count:
        return own
    for key, values in results.series.items():
        is_alike = len(values) == series.count and type(values[0]) is type(series.values[0])
        if is_alike and key.digest not in golden.known and not (found := under(key)).problem:
            where = "in other lines" if key.title == series.key.title else f"as {key.title}"
            found.note = f"{series.key.title} now stands {where}"
            return found
    strays = _stray_values(results, series, golden.known) if series.key.line else []
    if strays and _are_among(series, strays, closeness, not is_unordered):
        return Finding(series, series, note=f"{series.key.title} now stands in other lines")
    if series.count_varies and not closeness.settles(series):
        return Finding(series, own.now if own else None, is_gated=False)
    return own or Finding(series, None, problem="is gone")


def _told_once(wrong: list[Finding]) -> list[Finding]:
    """A file's changed values say most. If its lines fit no pattern now, its text does."""
    keys = {one.series.key for one in wrong}
    by_values = {one.series.key.source for one in wrong if one.series.key.line and one.now}

    def is_repeated(one: Finding) -> bool:
        key = one.series.key
        text = Key(key.source, WHOLE_LINES)
        return key.source in by_values if key == text else text in keys and not one.now

    return [one for one in wrong if not is_repeated(one)]


class ResultsComparison:
    def __init__(self, written: Written, golden: ResultsGolden, closeness: Closeness) -> None:
        self.written = written
        self.golden = golden
        self.results = written.results(golden.patterns, golden.known)
        self.findings = [find(one, self.results, golden, closeness) for one in golden.series]
        self.wrong = _told_once([finding for finding in self.findings if finding.problem])

    def notes(self) -> Iterator[str]:
        known = self.golden.known
        patterns = (pattern for pattern, _ in self.results.lines.get(LOG, ()))
        groups = {
            "Moved": [finding.note for finding in self.findings if finding.note],
            "New in the log": [f"`{p[:60]}`" for p in patterns if digest_of(LOG, p) not in known],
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
