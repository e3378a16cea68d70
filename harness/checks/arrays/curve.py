"""A training curve against another."""

import math
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.checks.base import Comparison, Difference, Limit
from harness.checks.context import Context, Outputs
from harness.verdict import FAILED, SKIPPED, Uncheckable, Verdict, against, status_of, within
from tipc_common import results

MAX_PLOTTED = 400
RATE_RTOL = 1e-6  # the rate is computed, not measured

Columns = Mapping[str, Sequence[float]]


def thinned(values: Sequence[float]) -> Sequence[float]:
    return values[:: math.ceil(len(values) / MAX_PLOTTED)]


def _check_finite(name: str, values: Sequence[float]) -> None:
    if not all(map(math.isfinite, values)):
        raise Uncheckable(f"{name} holds NaN or infinity")


def compare_curve(column: str, ours: Columns, expected: Columns, rtol: float | None) -> Verdict:
    if column not in ours:
        raise Uncheckable(f"{results.CURVE} lacks the column {column}")
    steps = ours[results.STEP_COLUMN]
    values = ours[column]
    wanted = expected[column]
    if steps != expected[results.STEP_COLUMN]:
        raise Uncheckable(f"the curve's {len(steps)} steps are not the {len(wanted)} expected ones")
    _check_finite(column, values)
    _check_finite(f"the expected {column}", wanted)
    errors = [abs(a - b) / max(abs(b), 1e-12) for a, b in zip(values, wanted, strict=True)]
    largest = min(max(errors), 1e300)
    message = f"{len(steps)} steps; largest relative error {against(largest, rtol)}"
    verdict = Verdict(status_of(within(largest, rtol)), message, largest, rtol, check=column)
    verdict.detail = {"column": column, "steps": thinned(steps), "expected": thinned(wanted)}
    if rtol is not None and largest > rtol:
        at = next(at for at, error in enumerate(errors) if error > rtol)
        verdict.place = f"{column} at step {steps[at]:.0f}"
        first = f"{verdict.place}, {values[at]:.6g} for {wanted[at]:.6g}"
        verdict.message = f"first to diverge: {first}. {message}"
    return verdict


class Curve(Comparison):
    kind = "curve"
    result_file = results.CURVE
    rtol: Limit | None = None

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        ours = context.results.curve
        expected = reference.curve
        if len(expected) == 1:
            raise Uncheckable("the expected curve has no column beside step")
        verdicts = []
        for column in list(expected)[1:]:
            stated = self.rtol
            if column == "lr":
                stated = RATE_RTOL if stated is None else min(stated, RATE_RTOL)
            rtol, tolerance = context.limit(stated, column)
            verdicts.append(compare_curve(column, ours, expected, rtol))
            verdicts[-1].tolerance = tolerance
        for column in (name for name in ours if name not in expected):
            _check_finite(column, ours[column])
            verdicts.append(Verdict(SKIPPED, f"{reference.owner} has no {column}", check=column))
        return verdicts

    def record(self, context: Context, draft: Path) -> None:
        for column, values in context.results.curve.items():
            _check_finite(column, values)
        shutil.copyfile(context.results.file(results.CURVE), draft)

    def difference(self, context: Context, verdicts: Sequence[Verdict]) -> Difference:
        """A new column is recorded too."""
        new = [Verdict(FAILED, v.message, check=v.check) for v in verdicts if v.status == SKIPPED]
        return super().difference(context, [*verdicts, *new])
