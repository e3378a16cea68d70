"""A training curve against another."""

import math

import numpy as np

from harness.checks.tensors import Arrays, check_comparable
from harness.checks.verdict import Uncheckable, Verdict, against, status_of, within

MOST_PLOTTED = 400


def compare_curve(column: str, ours: Arrays, expected: Arrays, rtol: float | None) -> Verdict:
    if column not in ours or "step" not in ours:
        raise Uncheckable(f"curve.csv lacks the column {column if 'step' in ours else 'step'}")
    steps, values, wanted = ours["step"], ours[column], expected[column]
    if not np.array_equal(steps, expected["step"]):
        raise Uncheckable(f"the curve's {len(steps)} steps are not the {len(wanted)} expected ones")
    check_comparable(column, values, wanted)
    errors = np.abs(values - wanted) / np.maximum(np.abs(wanted), 1e-12)
    largest = float(errors.max())
    every = slice(None, None, math.ceil(len(steps) / MOST_PLOTTED))
    detail = {"column": column, "steps": steps[every].tolist(), "expected": wanted[every].tolist()}
    message, place = f"{len(steps)} steps; largest relative error {against(largest, rtol)}", ""
    if rtol is not None and largest > rtol:
        at = int((errors > rtol).argmax())
        place = f"{column} at step {steps[at]:.0f}"
        message = f"first to diverge: {place}, {values[at]:.6g} for {wanted[at]:.6g}. {message}"
    return Verdict(
        status_of(within(largest, rtol)), message, largest, rtol, place=place, detail=detail
    )
