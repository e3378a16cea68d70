"""What becomes of gradients between one step and the next."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from ..observations import GradientUse
from ..watch.identity import IdentityMap
from ..watch.measuring import arrays_in
from ..watch.models import Place
from ..watch.surveys import sample_of, survey
from .notebook import NOTEBOOK, checksum, is_due
from .observer import Observer


def _is_parallel(one: np.ndarray, other: np.ndarray) -> bool:
    """Clipping and averaging change only a gradient's length."""
    one, other = one.astype(np.float64), other.astype(np.float64)
    return bool((one * other).sum() ** 2 > 0.9999 * (one * one).sum() * (other * other).sum())


class _Used:
    """A gradient that a step has used, and that nothing has cleared since."""

    def __init__(self, name: str, parameter: Any, values: np.ndarray) -> None:
        self.name = name
        self.parameter = weakref.ref(parameter)
        self.values = values
        self.latest: np.ndarray | None = None  # after the last backward pass


class GradientObserver(Observer):
    topic = "gradients"

    def install(self) -> None:
        self._used: IdentityMap[list[_Used]] = IdentityMap()  # by optimiser
        self._names: IdentityMap[list[str]] = IdentityMap()
        self._witness: Any = lambda: None  # one parameter, followed until the next step
        self._witnessed: np.ndarray | None = None
        self._batches: set[int] = set()
        self._discarded = 0
        self._differentiates_input = False

    def _gradient(self, parameter: Any) -> np.ndarray | None:
        """Some of its values. None if it is cleared."""
        if parameter is None or not self.library.has_gradient(parameter):
            return None
        gradient = self.framework.gradient(parameter)
        values = sample_of(self.framework, gradient)
        is_set = values.any() or survey(self.framework, [gradient]).finish().squares > 0
        return values if is_set and np.isfinite(values).all() else None

    def before_call(self, layer: Any, place: Place, inputs: Any) -> None:
        if self._witness() is not None and place.model.has_weights and self.framework.learning():
            tensors = [one for _, one in arrays_in(inputs) if not isinstance(one, np.ndarray)]
            self._differentiates_input |= any(map(self.framework.is_trainable, tensors))
            self._batches.add(checksum(inputs))

    def before_backward(self, loss: Any) -> None:
        for optimiser in self._used.objects():
            used = self._used.get(optimiser) or []
            used[:] = [one for one in used if self._is_as_left(one)]
        if self._witnessed is not None and self._gradient(self._witness()) is None:
            self._discarded += 1

    def _is_as_left(self, used: _Used) -> bool:
        now = self._gradient(used.parameter())
        left = used.values if used.latest is None else used.latest
        return now is not None and np.array_equal(now, left)

    def after_backward(self) -> None:
        for optimiser in self._used.objects():
            for used in self._used.get(optimiser) or ():
                used.latest = self._gradient(used.parameter())
        self._witnessed = self._gradient(self._witness())

    def _is_what_backward_left(self, parameter: Any, left: np.ndarray | None) -> bool:
        """Else the program made the gradient itself, from those that it had put aside."""
        now = self._gradient(parameter)
        return now is not None and left is not None and _is_parallel(now, left)

    def before_step(self, optimiser: Any, step: Any) -> None:
        uncleared = [
            used.name
            for used in self._used.get(optimiser) or ()
            if self._is_what_backward_left(used.parameter(), used.latest)
            and not np.array_equal(used.latest, used.values)  # type: ignore[arg-type]
        ]
        witness = self._witness()
        is_plain = (
            len(self._batches) > self._discarded > 0
            and not self._differentiates_input  # as an adversarial attack does
            and any(witness is parameter for parameter in step.parameters)
            and self._is_what_backward_left(witness, self._witnessed)
        )
        if uncleared or witness is not None:
            discarded = self._discarded if is_plain else 0
            name = step.event.subject
            NOTEBOOK.write(
                GradientUse(
                    step=step.event.step, optimiser=name, uncleared=uncleared, discarded=discarded
                )
            )

    def after_step(self, optimiser: Any, step: Any) -> None:
        used = []
        if step.names:
            self._names.set(optimiser, step.names)
        if is_due(step.event.number):
            for name, parameter in zip(self._names.get(optimiser) or (), step.parameters):
                if (values := self._gradient(parameter)) is not None:
                    used.append(_Used(name, parameter, values))
        self._used.set(optimiser, used)
        self._witness = max(used, key=lambda one: len(one.values)).parameter if used else type(None)
        self._witnessed = None
        self._batches.clear()
        self._discarded = 0
        self._differentiates_input = False

    def after_update_by_hand(self, step: Any) -> None:
        self.before_step(self, step)
        self.after_step(self, step)
