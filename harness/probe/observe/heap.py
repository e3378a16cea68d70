"""Giving memory back after the steps at which the probe looks closely.

The little that it then keeps may lie between a model's gradients. Once those are freed, glibc
cannot reuse their gaps for the next ones, and holds on to both.
"""

from __future__ import annotations

import ctypes
from typing import Any

from .notebook import is_due
from .observer import Observer

MIN_VALUES = 1 << 23  # of the parameters
PASSES_AFTER_A_LOOK = 2


class HeapObserver(Observer):
    topic = "memory"

    def install(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        self._passes_left = 0

    def after_step(self, optimiser: Any, step: Any) -> None:
        is_large = step.after and step.after.length >= MIN_VALUES and not step.after.waits
        if is_large and (step.event.detailed or is_due(step.event.number)):
            self._passes_left = PASSES_AFTER_A_LOOK

    def before_backward(self, loss: Any) -> None:
        if self._passes_left and self._trim:
            self._passes_left -= 1
            self._trim(0)
