"""What a check is given."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.compare.rows import RowSet
from harness.verdict import Uncheckable
from tipc_common import results as names
from tipc_common.errors import some
from tipc_common.results import reader, tables

if TYPE_CHECKING:
    from harness.compare.results.files import Written
    from harness.compare.traces import Trace
    from harness.compare.traces.comparer import TraceComparison
    from tipc_common.results.arrays import Archive

# These have checks and limits of their own, or are the launcher's logs.
NO_RESULTS = (*names.FILES, names.TRACE)


class Outputs:
    """A step's result files, each read when it is first needed."""

    def __init__(self, owner: str, folder: Path, metrics: Mapping[str, float]) -> None:
        self.owner = owner  # for messages
        self.folder = folder
        self._metrics = metrics
        self.log = folder / "log"  # a run says where it is
        self.other_files: Callable[[], Mapping[str, Path]] = dict  # that it wrote, by their names
        self._written: dict[tuple[str, ...], Written] = {}

    def file(self, name: str) -> Path:
        return self.folder / name

    @property
    def metrics(self) -> Mapping[str, Any]:
        return self._metrics

    def metric(self, name: str) -> float:
        metrics = self.metrics
        if name not in metrics:
            reported = some(list(metrics), 9) or "nothing"
            raise Uncheckable(f"{self.owner} reports no {name}; it reports {reported}")
        value: float = metrics[name]
        return value

    @cached_property
    def archive(self) -> "Archive":
        from tipc_common.results.arrays import read_arrays

        return read_arrays(self.file(names.TENSORS))

    @cached_property
    def samples(self) -> tables.Samples:
        return tables.read_samples(self.file(names.SAMPLES))

    @cached_property
    def curve(self) -> dict[str, list[float]]:
        return tables.read_curve(self.file(names.CURVE))

    def reread_trace(self) -> "Trace":
        from harness.compare.traces.reading import read_trace

        return read_trace(self.file(names.TRACE))

    @cached_property
    def trace(self) -> "Trace":
        return self.reread_trace()

    def check_trace(self) -> None:
        """A trace that is empty, or has NaN in a result, is no sound reference for any other."""
        from harness.compare.traces.comparer import nans_in
        from harness.compare.traces.story import describe_nan

        for row in nans_in(self.trace):
            raise Uncheckable(describe_nan(self.trace, row))

    def written(self, ignore: tuple[str, ...] = ()) -> "Written":
        """Its log and its files, but for those that the harness reads in other ways."""
        from harness.compare.results.files import Written

        if ignore in self._written:
            return self._written[ignore]
        own = {
            f"{{out}}/{name}": path
            for path in self.folder.rglob("*")
            if (name := path.relative_to(self.folder).as_posix()).split("/")[0] not in NO_RESULTS
            if path.is_file()
        }
        self._written[ignore] = Written(self.log, {**own, **self.other_files()}, ignore)
        return self._written[ignore]

    @cached_property
    def declared(self) -> reader.Declarations:
        return reader.read_declarations(self.folder)


class Golden(Outputs):
    """One stored file, which stands for whichever result file a check compares with it."""

    def __init__(self, path: Path, judged: Outputs | None = None) -> None:
        super().__init__(f"the golden {path.name}", path.parent, {})
        self.path = path
        self.judged = judged

    def file(self, name: str) -> Path:
        return self.path

    @property
    def metrics(self) -> Mapping[str, Any]:
        return reader.split_metrics(reader.read_json(self.path))[0]

    @cached_property
    def trace(self) -> "Trace":
        from harness.compare.traces.golden import read_golden

        assert self.judged
        return read_golden(self.path, self.judged.trace)


@dataclass(frozen=True)
class Noise:
    """One step's outputs from runs that ought to agree."""

    repeat: Outputs  # with nothing changed
    others: Sequence[Outputs]
    amplified: Sequence[Outputs]  # with the weights moved by far more than rounding does
    follows_training: bool
    scrambled: Outputs | None = None  # with the model answering wrongly
    scrambled_has_finished: bool = False


@dataclass(frozen=True)
class Baseline:
    """The same step in the run named by --baseline."""

    outputs: Outputs | None  # None if it did not finish there
    other_conditions: str = ""  # why their speeds cannot be compared, if so
    demanded: bool = True  # the caller named it, so a gate that cannot be applied fails
    timed: Sequence[Outputs] = ()  # from each earlier run whose speed can be compared


def _no_step(name: str) -> Outputs:
    raise Uncheckable(f"there is no step {name}")


@dataclass
class Context:
    results: Outputs
    step: Callable[[str], Outputs] = _no_step
    limits: Mapping[str, float] = field(default_factory=dict)  # stored, by quantity/precision
    precision: str = "fp32"
    baseline: Baseline | None = None
    paired_tests: int = 1  # those of the run that share one false-alarm rate
    continued: bool = False  # from an earlier attempt's checkpoint
    noise: Noise | None = None  # given while a golden is recorded
    # Near-ties, by the step that they were found against; None stands for the goldens.
    ties: dict[str | None, list[RowSet]] = field(default_factory=lambda: defaultdict(list))
    redact: Callable[[str], str] = str
    _goldens: dict[Path, Golden] = field(default_factory=dict)
    _comparisons: dict[Path, "TraceComparison"] = field(default_factory=dict)

    def golden(self, path: Path) -> Golden:
        return self._goldens.setdefault(path, Golden(path, self.results))

    def compare_traces(self, reference: Outputs, limit: float | None = None) -> "TraceComparison":
        """With a golden, which has its own limits, or with a step and this limit."""
        from harness.compare.traces import Limits
        from harness.compare.traces.comparer import TraceComparison

        if (path := reference.file(names.TRACE)) not in self._comparisons:
            ours = self.results.trace
            expected = reference.trace
            if limit is not None:
                expected.limits = Limits.uniform(len(expected.rows), limit)
            self._comparisons[path] = TraceComparison(ours, expected)
        return self._comparisons[path]

    def limit(self, stated: float | None, quantity: str) -> tuple[float | None, str]:
        """The check's own limit, or else the stored one and its name."""
        if stated is not None:
            return stated, ""
        name = f"{quantity}/{self.precision}"
        return self.limits.get(name), name

    def tied_rows(self, reference: str | None, ids: Sequence[str]) -> set[int]:
        return {row for ties in self.ties[reference] for row in ties.rows_in(ids)}
