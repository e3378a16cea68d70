"""A quantised model against its float one.

Rounding to eight bits moves a sound model's outputs by up to a third, and by very different
amounts in different models. So the error is held against the distance between the float model's
outputs for different inputs. A model that ignores its input is about 0.7 of that away, or more.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.compare.traces import PATTERN, SIZE, Trace
from harness.compare.traces.agreement import compare_outputs, matches_between, samples_of
from harness.probe.trace import Rows
from harness.verdict import Verdict, against, status_of, within

SHARE_OF_DISTANCE = 0.6
MIN_LIMIT = 0.05  # for inputs whose outputs are all alike, such as images of one class


class _Output(NamedTuple):
    name: str
    error: float
    limit: float


def _points(values: np.ndarray) -> np.ndarray:
    """The distance between two of them estimates that between their arrays."""
    return np.asarray(values[:, PATTERN:] * values[:, [SIZE]])


def _root_mean_square(arrays: Sequence[np.ndarray]) -> float:
    return float(np.sqrt(np.square(np.concatenate([array.ravel() for array in arrays])).mean()))


def _judged(name: str, pairs: Sequence[tuple[Rows, Rows]]) -> _Output:
    size = _root_mean_square([_points(theirs.values) for _, theirs in pairs]) or 1
    error = _root_mean_square(
        [_points(ours.values) - _points(theirs.values) for ours, theirs in pairs]
    )
    by_shape: dict[object, list[np.ndarray]] = defaultdict(list)
    for _, theirs in pairs:
        by_shape[theirs.shape] += list(_points(theirs.values))
    distinct = (np.unique(points, axis=0) for points in by_shape.values())
    gaps = [points[:at] - points[at] for points in distinct for at in range(1, len(points))]
    distance = _root_mean_square(gaps) if gaps else size  # only outputs of one shape have one
    return _Output(name, error / size, max(SHARE_OF_DISTANCE * distance / size, MIN_LIMIT))


def compare_quantised(ours: Trace, theirs: Trace, whose: str) -> Verdict:
    matches = list(matches_between(samples_of(ours), samples_of(theirs)))
    if not matches or any(match.problem for match in matches):
        return compare_outputs(ours, theirs, None, whose)
    by_name = defaultdict(list)
    for match in {id(match): match for match in matches}.values():
        for pair in match.outputs:  # the models of a pipeline may share the names of theirs
            by_name[pair[1].name, len(pair[1].shape)].append(pair)
    outputs = (
        _judged(name.strip("[]") or "the output", pairs) for (name, _), pairs in by_name.items()
    )
    worst = max(outputs, key=lambda output: output.error / output.limit)
    message = (
        f"on {len(matches)} shared inputs, the typical error of {worst.name} is "
        f"{against(worst.error, worst.limit)}, which is set by how far apart the float outputs are"
    )
    return Verdict(status_of(within(worst.error, worst.limit)), message, worst.error, worst.limit)
