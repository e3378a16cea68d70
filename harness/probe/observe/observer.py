"""The moments at which the watchers call an observer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..watch.calls import CallWatcher
    from ..watch.models import Place
    from .library import Library


class Observer:
    topic = ""  # what goes unseen if it fails

    def __init__(self, calls: CallWatcher, library: Library) -> None:
        self.calls = calls
        self.library = library
        self.framework = calls.framework
        self.recorder = calls.recorder
        self.install()

    def install(self) -> None:
        """Make its own state, and attach to the library."""

    def before_call(self, layer: Any, place: Place, inputs: Any) -> None:
        """Of a model, or of a part or a helper that the program calls itself."""

    def after_forward(self) -> None:
        """Even if it raised."""

    def after_call(self, layer: Any, place: Place, output: Any) -> None: ...

    def before_backward(self, loss: Any) -> None: ...

    def after_backward(self) -> None: ...

    def before_step(self, optimiser: Any, step: Any) -> None:
        """Its gradients are complete."""

    def after_step(self, optimiser: Any, step: Any) -> None: ...

    def after_update_by_hand(self, step: Any) -> None:
        """It is noticed at the next call or backward pass, when the gradients may be gone."""
