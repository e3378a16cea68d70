"""The loss, settings, gradients and weight changes of an optimiser's first few steps."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .layers import LayerWatcher
from .trace import MAX_CALLS, readable

MAX_OPTIMISERS = 4


class StepWatcher:
    def __init__(self, layers: LayerWatcher) -> None:
        self.layers = layers
        self.trace = layers.trace
        self._steps: Counter[int] = Counter()
        self._losses = 0
        self._before: dict[int, np.ndarray] = {}

    def watch_backward(self, owner: Any) -> None:
        """`owner.backward` takes the loss as its first argument."""
        original = owner.backward

        @functools.wraps(original)
        def backward(*args: Any, **kwargs: Any) -> Any:
            if not self.layers.framework.compiling() and self._losses < MAX_CALLS and args:
                self._losses += 1
                with self.trace.writing():
                    if self.trace.wanted:
                        self.trace.add("loss", "loss", f"backward pass {self._losses}", args[0])
            return original(*args, **kwargs)

        owner.backward = backward

    def wants(self, optimiser: Any) -> bool:
        known = id(optimiser) in self._steps or len(self._steps) < MAX_OPTIMISERS
        return known and self._steps.get(id(optimiser), 0) < MAX_CALLS and self.trace.wanted

    def before_step(self, parameters: Iterable[Any]) -> None:
        with self.trace.writing():
            self._before = {id(p): array.copy() for p in parameters for _, array in readable(p)}

    def after_step(
        self, optimiser: Any, parameters: list[Any], settings: Mapping[str, Any]
    ) -> None:
        """Gradients go from the last layer back, so that the first to differ is near the cause."""
        self._steps[id(optimiser)] += 1
        when = f"step {self._steps[id(optimiser)]}"
        if order := list(self._steps).index(id(optimiser)):
            when += f" of optimiser {order + 1}"
        with self.trace.writing():
            known = self.layers.parameter_names
            named = {known.get(id(p), f"parameter {at}"): p for at, p in enumerate(parameters)}
            position = {name: at for at, name in enumerate(known.values())}
            for name in sorted(named, key=lambda name: -position.get(name, -1)):
                self.trace.add("gradient", name, when, _gradient(named[name]))
            for name, value in settings.items():
                for path, array in readable(value) or [("", np.asarray(value))]:
                    if array.dtype.kind in "iuf":
                        title = f"{type(optimiser).__name__}'s {name}{path}"
                        self.trace.add_array("update", title, when, array.astype(np.float64))
            for name, parameter in named.items():
                for _, after in readable(parameter):
                    self.trace.add_array("update", name, when, after - self._before[id(parameter)])
        self._before = {}


def _gradient(parameter: Any) -> Any:
    try:
        return parameter.grad
    except Exception:  # Paddle cannot show a sparse one
        return None
