"""Whether a model's scores pick one answer, whatever its input. It stops looking at a second."""

from __future__ import annotations

import math
import os
import zlib
from typing import Any, Callable

import numpy as np

from .. import VARIANT_VARIABLE
from ..observations import Answers
from ..trace import Role
from ..watch.measuring import arrays_in, host_values
from ..watch.models import Place
from ..watch.recorder import RECORDER
from .notebook import NOTEBOOK
from .observer import Observer

MAX_CALLS = 256  # since the model last trained; later ones are not looked at
MAX_VALUES = 1 << 23  # of an input or an output
# Below this, the scores differ between samples far less than between classes. Boxes and other
# regressions, whose largest value is no answer, differ about as much.
MAX_VARIATION = 0.5


def _is_scores(array: Any) -> bool:
    """As a classifier gives them, or a recogniser for each position."""
    shape = tuple(array.shape)
    is_float = "float" in str(array.dtype).lower()
    return is_float and len(shape) in (2, 3) and shape[-1] > 1 and 0 < math.prod(shape) < MAX_VALUES


class _Tally:
    def __init__(self, seen: Answers) -> None:
        self.seen = seen
        self.steps = RECORDER.steps
        self.calls = 0
        self.inputs: set[int] = set()
        self.first: np.ndarray | None = None  # the first sample's mean scores
        seen.inputs = 0
        seen.varies = False

    def add(self, inputs: list[np.ndarray], scores: np.ndarray) -> None:
        seen = self.seen
        for at, sample in enumerate(scores.reshape(len(scores), -1, scores.shape[-1])):
            picks = sample.argmax(-1)
            answer = picks[np.diff(picks, prepend=-1) != 0].tolist()  # as widths may differ
            means = sample.mean(0, dtype=np.float64)
            if self.first is None:
                self.first, seen.answer = means, answer
            if answer != seen.answer or means.shape != self.first.shape:
                seen.varies = True
                return
            is_shares = abs(means.sum() - 1) < 1e-3  # probabilities
            if not (is_shares or (means - self.first).std() <= MAX_VARIATION * means.std()):
                seen.varies = True
                return
            self.inputs.add(zlib.crc32(b"".join(array[at].tobytes() for array in inputs)))
            seen.inputs = len(self.inputs)


_tallies: dict[str, _Tally] = {}


def note_answers(model: str, inputs: Callable[[], Any], output: Callable[[], Any]) -> None:
    """Only what it answers after its last training step counts."""
    tally = _tallies.get(model)
    if tally is None or tally.steps != RECORDER.steps:
        tally = _tallies[model] = _Tally(tally.seen if tally else Answers(model=model))
    seen = tally.seen
    if seen.varies or os.environ.get(VARIANT_VARIABLE):
        return
    tally.calls += 1
    if tally.calls > MAX_CALLS:
        return
    scores: Any = next((array for _, array in arrays_in(output()) if _is_scores(array)), None)
    given = [
        array
        for _, array in (arrays_in(inputs()) if scores is not None else ())
        if tuple(array.shape[:1]) == tuple(scores.shape[:1]) and math.prod(array.shape) < MAX_VALUES
    ]
    if given:
        rows = [host_values(array).reshape(array.shape[0], -1) for array in given]
        tally.add(rows, host_values(scores).reshape(tuple(scores.shape)))
    else:
        seen.varies = True
    NOTEBOOK.write(seen)


class AnswerObserver(Observer):
    topic = "answers"

    def install(self) -> None:
        self._inputs: Any = None

    def before_call(self, layer: Any, place: Place, inputs: Any) -> None:
        is_evaluation = not getattr(self.framework.unwrapped(layer), "training", False)
        self._inputs = inputs if place.role is Role.MODEL and is_evaluation else None

    def after_call(self, layer: Any, place: Place, output: Any) -> None:
        inputs, self._inputs = self._inputs, None
        if inputs is not None:
            note_answers(place.model.name, lambda: inputs, lambda: output)
