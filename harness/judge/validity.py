"""Whether what a step left is sound, whether or not a check looks at it."""

import json
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.checks.base import failure_of
from harness.checks.context import Outputs
from harness.judge.logs import log_metrics
from harness.judge.throughput import throughput
from harness.plan.model import Step
from harness.record.run import RESULTS_CHECK, StepRecord
from harness.record.secrets import Redactor
from harness.verdict import FAILED, Uncheckable, Verdict
from tipc_common import results as names
from tipc_common.results.reader import read_json, split_metrics

MAX_FACTS = 100
MAX_FACT_LENGTH = 200


def _fact(value: object) -> object:
    small = isinstance(value, int | float) and abs(value) < 1e18
    if small or value is None:
        return value
    return (value if isinstance(value, str) else json.dumps(value))[:MAX_FACT_LENGTH]


class _Inspection:
    def __init__(
        self, step: Step, record: StepRecord, outputs: Outputs, log: Path, redactor: Redactor
    ) -> None:
        self.step = step
        self.record = record
        self.outputs = outputs
        self.log = log
        self.redactor = redactor

    def _left(self, name: str) -> bool:
        return os.path.lexists(self.outputs.file(name))

    def _take(self, metrics: dict[str, float]) -> None:
        numbers, problems = split_metrics(metrics)
        for name in metrics.keys() - numbers.keys():
            self.record.metrics.pop(name, None)
        self.record.metrics.update(numbers)
        if problems:
            raise Uncheckable("; ".join(problems[:5]))

    def folder(self) -> None:
        if not self.outputs.folder.is_dir():
            raise Uncheckable(f"its results folder, {self.outputs.folder}, is gone")
        self.outputs.declared  # noqa: B018  reading it checks it

    def runtime(self) -> None:
        if self._left(names.RUNTIME):
            facts = list(read_json(self.outputs.file(names.RUNTIME)).items())[:MAX_FACTS]
            self.record.runtime = {name[:MAX_FACT_LENGTH]: _fact(value) for name, value in facts}
        if self.step.gpus and str(self.record.runtime.get("device")).lower().startswith("cpu"):
            raise Uncheckable("this is a GPU step, but it ran on the CPU")

    def reported_metrics(self) -> None:
        if self._left(names.METRICS):
            reported = read_json(self.outputs.file(names.METRICS))
            self._take({n: v for n, v in reported.items() if n not in self.step.log_metrics})

    def logged_metrics(self) -> None:
        self._take(log_metrics(self.log, self.step.log_metrics, self.redactor.restored))

    def curve(self) -> None:
        """Another column may overflow now and then, as a gradient's norm does under AMP."""
        path = self.outputs.file(names.CURVE)
        if not self._left(names.CURVE) or _is_one_line(path):
            return
        for name, values in self.outputs.curve.items():
            if not (all if name == "loss" else any)(map(math.isfinite, values)):
                raise Uncheckable(f"the curve's {name} holds NaN or infinity")

    def arrays(self) -> None:
        """Minus infinity is how masks are written. Plus infinity needs a check that expects it."""
        if not self._left(names.TENSORS):
            return
        from harness.compare.arrays import check_no_nan, is_inexact, values_of

        archive = self.outputs.archive
        if names.IDS in archive.arrays and not archive.ids:
            raise Uncheckable(f"{names.TENSORS} lists no samples")
        for name, array in archive.arrays.items():
            compared = any(check.compares_array(name) for check in self.step.checks)
            for block in values_of(array) if is_inexact(array) else ():
                check_no_nan(name, block)
                if not compared and (block == math.inf).any():
                    raise Uncheckable(f"{name} holds infinity")


def _is_one_line(path: Path) -> bool:
    """A training that had no step left to take writes only the header."""
    small = path.is_file() and path.stat().st_size < 1 << 12
    return small and len(path.read_bytes().splitlines()) <= 1


def inspect_results(
    step: Step, record: StepRecord, outputs: Outputs, log: Path, redactor: Redactor
) -> Iterator[Verdict]:
    """Put the step's metrics and runtime into its record, and fail it for anything unsound."""
    it = _Inspection(step, record, outputs, log, redactor)
    parts: tuple[Callable[[], None], ...]
    parts = (it.folder, it.runtime, it.reported_metrics, it.logged_metrics, it.curve, it.arrays)
    problems = []
    for part in parts:
        try:
            part()
        except Exception as error:
            problems.append(failure_of(error).message)
    if problems:
        yield Verdict(FAILED, "; ".join(problems), check=RESULTS_CHECK)
    if step.is_timed:
        yield throughput(step, record, log)
