"""Is B better than A? Two runs, or two folders of results, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.checks.context import Outputs
from harness.record.environment import differences, flat
from harness.record.hashing import RUN_FILE
from harness.record.run import Run, load_run
from harness.report.comparison.gains import Gain, gain_of, overall_gain
from harness.report.history import flakes, statuses
from harness.verdict import FAILED
from tipc_common import results
from tipc_common.errors import InputError
from tipc_common.results.reader import read_json, split_metrics

# Timings never repeat, so only a change past this share is listed.
TIMINGS = ("fps", "ips")
TIMING_NOISE = 0.1
MAX_DEPTH = 3


@dataclass
class Side:
    place: Path
    run: Run | None = None
    outputs: dict[str, Outputs] = field(default_factory=dict)  # by step, or by sub-folder
    runtimes: dict[str, dict[str, object]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.place} ({self.run.started[:19]})" if self.run else str(self.place)


def _result_folders(place: Path) -> Iterator[Path]:
    for depth in range(MAX_DEPTH + 1):
        for name in (results.SAMPLES, results.METRICS):
            yield from (path.parent for path in sorted(place.glob("*/" * depth + name)))


def open_side(place: Path) -> Side:
    """A run; or a folder that --results named, or one with such a folder for each set."""
    if place.name == RUN_FILE or (place / RUN_FILE).exists():
        run = load_run(place)
        finished = [step for step in run.steps if step.finished]
        outputs = {step.key: run.outputs(step) for step in finished}
        for step in (step for step in finished if step.scores):
            outputs[step.key] = Outputs(step.name, run.results(step), step.scores | step.metrics)
        return Side(run.folder, run, outputs, {step.key: step.runtime for step in finished})
    side = Side(place)
    for folder in dict.fromkeys(_result_folders(place)):
        name = "results" if folder == place else folder.relative_to(place).as_posix()
        metrics, side.runtimes[name] = (
            read_json(folder / file) if (folder / file).exists() else {}
            for file in (results.METRICS, results.RUNTIME)
        )
        side.outputs[name] = Outputs(name, folder, split_metrics(metrics)[0])
    if not side.outputs:
        raise InputError(f"{place} is neither a run's folder nor one of results")
    return side


class Comparison:
    def __init__(self, before: Side, after: Side) -> None:
        self.before = before
        self.after = after
        self.shared = [name for name in after.outputs if name in before.outputs]
        self.warnings = [
            f"only {letter} has {name}"
            for letter, one, other in (("A", before, after), ("B", after, before))
            for name, outputs in one.outputs.items()
            if name not in other.outputs and outputs.file(results.SAMPLES).exists()
        ]
        if not self.shared and not (before.run and after.run):
            raise InputError(f"{before.place} and {after.place} have no results of one name")
        self.gains: list[Gain] = []
        for name in self.shared:
            sides = before.outputs[name], after.outputs[name]
            if any(side.file(results.SAMPLES).exists() for side in sides):
                try:
                    self.gains.append(gain_of(name, *sides))
                    self.warnings += self.gains[-1].warnings
                except InputError as error:
                    self.warnings.append(f"{name}: {error}")
        self.scored = [gain for gain in self.gains if gain.scored]
        self.overall = overall_gain(self.scored, bool(after.run)) if self.scored else None

    def verdicts(self) -> Iterator[str]:
        if self.before.run and self.after.run:
            moved = differences(statuses(self.before.run), statuses(self.after.run))
            yield from (
                f"{suite}/{step} {check}: {a} -> {b}" for (suite, step, check), a, b in moved
            )
            for letter, run in (("A", self.before.run), ("B", self.after.run)):
                yield from (f"{key} is flaky in {letter}" for key in flakes([run]))

    def metrics(self) -> Iterator[str]:
        for step in self.shared:
            then = self.before.outputs[step].metrics
            for name, after in self.after.outputs[step].metrics.items():
                before = then.get(name, after)
                if abs(after - before) > abs(before) * (TIMING_NOISE if name in TIMINGS else 0):
                    yield f"{step} {name}: {before:.6g} -> {after:.6g} ({after - before:+.3g})"

    def environment(self) -> Iterator[str]:
        moved: list[tuple[str, str, str]] = []
        if self.before.run and self.after.run:
            moved += differences(
                *(flat(run.environment) for run in (self.before.run, self.after.run))
            )
        for step in self.shared:
            moved += differences(self.before.runtimes[step], self.after.runtimes[step])
        return iter(dict.fromkeys(f"{name}: {then} -> {now}" for name, then, now in moved))

    @property
    def regressed(self) -> bool:
        """A check is newly red, or the accuracy is worse overall."""
        if self.overall and self.overall.word == "worse":
            return True
        if not (self.before.run and self.after.run):
            return False
        before = statuses(self.before.run)
        return any(
            now == FAILED != before.get(key) for key, now in statuses(self.after.run).items()
        )
