"""The gain in accuracy on the samples that both sides saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.checks.context import Outputs
from harness.compare.samples import changed_rows, differing_rows
from harness.compare.statistics import paired_interval, paired_p
from tipc_common.errors import some
from tipc_common.results.tables import Samples

ALPHA = 0.025  # for each direction


@dataclass
class Tally:
    name: str
    samples: int
    correct_before: int
    newly_right: int
    newly_wrong: int

    @property
    def before(self) -> float:
        return self.correct_before / self.samples

    @property
    def gain(self) -> float:
        return (self.newly_right - self.newly_wrong) / self.samples

    @property
    def interval(self) -> tuple[float, float]:
        return paired_interval(self.newly_right, self.newly_wrong, self.samples)

    @property
    def word(self) -> str:
        if paired_p(self.newly_wrong, self.newly_right) <= ALPHA:
            return "worse"
        return "better" if paired_p(self.newly_right, self.newly_wrong) <= ALPHA else "same"

    def __str__(self) -> str:
        low, high = self.interval
        return (
            f"{self.name}: {self.word}. {self.before:.1%} -> {self.before + self.gain:.1%} of "
            f"{self.samples}, {100 * self.gain:+.1f} points (95%: {100 * low:+.1f} to "
            f"{100 * high:+.1f}); {self.newly_right} newly right, {self.newly_wrong} newly wrong"
        )


@dataclass
class Gain:
    name: str
    sides: tuple[Outputs, Outputs]
    rows: tuple[list[int], list[int]]  # of the shared samples, in each side's file
    before: Samples
    after: Samples
    warnings: list[str] = field(default_factory=list)

    @property
    def scored(self) -> bool:
        return bool(len(self.after)) and self.before.scored and self.after.scored

    def changes(self) -> dict[str, list[int]]:
        wrong, right = changed_rows(self.after, self.before) if self.scored else ([], [])
        others = set(differing_rows(self.after.texts, self.before.texts)) - {*wrong, *right}
        return {"newly wrong": wrong, "newly right": right, "changed": sorted(others)}

    @property
    def tally(self) -> Tally:
        wrong, right = changed_rows(self.after, self.before)
        correct = self.before.correct.count(True)
        return Tally(self.name, len(self.after), correct, len(right), len(wrong))


def gain_of(name: str, before: Outputs, after: Outputs) -> Gain:
    """A sample is the same if its id and its label are."""
    waiting = defaultdict(list)
    earlier = zip(before.samples.ids, before.samples.labels, strict=True)
    for row, key in reversed(list(enumerate(earlier))):
        waiting[key].append(row)
    keys = list(zip(after.samples.ids, after.samples.labels, strict=True))
    pairs = {row: waiting[key].pop() for row, key in enumerate(keys) if waiting.get(key)}
    rows = list(pairs.values()), list(pairs)
    gain = Gain(
        name, (before, after), rows, before.samples.take(rows[0]), after.samples.take(rows[1])
    )
    unpaired = [key[0] for key, left in waiting.items() if left]
    unpaired += [key[0] for row, key in enumerate(keys) if row not in pairs]
    if unpaired:
        gain.warnings.append(
            f"{name}: the two did not see the same samples. A has {len(before.samples)} and B "
            f"{len(keys)}, and only the {len(pairs)} with the same id and label count; not "
            f"{some(list(dict.fromkeys(unpaired)), 3)}"
        )
    return gain


def overall_gain(gains: Sequence[Gain], by_steps: bool) -> Tally:
    """A set that several steps scored, wholly or in part, counts once. Folders are a set each."""
    counted: list[set[tuple[str, str]]] = []
    tallies = []
    for gain in sorted(gains, key=lambda gain: -len(gain.after)):
        samples = set(zip(gain.after.ids, gain.after.labels, strict=True))
        twin = any(samples <= other for other in counted)
        if not (twin and by_steps):
            counted.append(samples)
            tallies.append(gain.tally)
    counts = ("samples", "correct_before", "newly_right", "newly_wrong")
    return Tally("overall", *(sum(getattr(tally, name) for tally in tallies) for name in counts))
