"""The mode in which each model is trained."""

from __future__ import annotations

import re
from itertools import compress
from typing import Any

from ..observations import FrozenNorm, Training
from ..watch.identity import IdentityMap
from ..watch.models import Model, Place
from .notebook import NOTEBOOK, around, is_due, user_line
from .observer import Observer

MAX_STRETCHES = 256
_DROPS = re.compile(r"Dropout|DropPath|StochasticDepth")


def is_sensitive(layer: Any) -> bool:
    """Whether it behaves otherwise in training."""
    name = type(layer).__name__
    fields = vars(layer)
    if "BatchNorm" in name:
        return fields.get("track_running_stats", True) and not fields.get("_use_global_stats")
    rates = ("p", "drop_prob") if _DROPS.search(name) else ("dropout", "drop_rate", "dropout_p")
    return any(isinstance(fields.get(rate), float) and fields[rate] > 0 for rate in rates)


class TrainingObserver(Observer):
    topic = "modes in training"

    def install(self) -> None:
        self._calls: dict[Model, bool] = {}  # since the last step: whether any was in training mode
        self._lines: dict[Model, str] = {}
        self._stretches: IdentityMap[dict[str, Training | None]] = IdentityMap()  # by optimiser
        self._draws: set[str] = set()  # models that drew random numbers in their first call
        self._random_state = b""
        self._count = 0
        self._fixed: IdentityMap[bool] = IdentityMap()  # layers on which eval() was called
        self._with_frozen_norm: set[str] = set()
        around(self.framework.layer_class, ["eval"], self.topic, before=self._note_eval)

    def _note_eval(self, layer: Any) -> None:
        self._fixed.set(layer, True)

    def _look_for_frozen_norms(self, model: Model) -> None:
        root = model.root()
        layers = [] if root is None else list(self.framework.named_layers(root))
        fixed = tuple(f"{name}." for name, layer in layers[1:] if self._fixed.get(layer))
        for name, layer in layers:
            if "BatchNorm" in type(layer).__name__ and layer.training and is_sensitive(layer):
                weight = getattr(layer, "weight", None)
                if weight is not None and not self.framework.is_trainable(weight):
                    seen = FrozenNorm(model=model.name, layer=name)
                    seen.is_inherited = bool(self.library.inherited.get(weight))
                    seen.was_fixed = f"{name}.".startswith(fixed)
                    self._with_frozen_norm.add(model.name)
                    NOTEBOOK.write(seen)
                    return

    def before_call(self, layer: Any, place: Place, inputs: Any) -> None:
        model = place.model
        if model.has_weights and self.framework.learning():
            is_training = bool(getattr(self.framework.unwrapped(layer), "training", False))
            self._calls[model] = self._calls.get(model, False) or is_training
            if not is_training:
                self._lines[model] = user_line()
            elif model.name not in self._draws and self.recorder.steps < 2:
                self._random_state = self.library.random_state()

    def after_call(self, layer: Any, place: Place, output: Any) -> None:
        if self._random_state and self._random_state != self.library.random_state():
            self._draws.add(place.model.name)
        self._random_state = b""

    def _begin(self, model: Model, step: Any, is_training: bool) -> Training | None:
        """None if the step does not train this model."""
        root = model.root()
        stepped = set(map(id, compress(step.parameters, step.have_gradients)))
        if root is None or not any(id(one) in stepped for _, one in root.named_parameters()):
            return None
        layers = list(self.framework.named_layers(root))
        sensitive = (name or model.name for name, layer in layers if is_sensitive(layer))
        self._count += 1
        return Training(
            step=step.event.step,
            line="" if is_training else self._lines.get(model, ""),
            model=model.name,
            optimiser=step.event.subject,
            in_evaluation_mode=not any(getattr(layer, "training", False) for _, layer in layers)
            and not is_training,
            sensitive_layer=next(sensitive, model.name if model.name in self._draws else ""),
        )

    def before_step(self, optimiser: Any, step: Any) -> None:
        stretches = self._stretches.get(optimiser)
        if stretches is None:
            stretches = self._stretches.set(optimiser, {})
        for model, is_training in self._calls.items():
            if is_due(step.event.number) and model.name not in self._with_frozen_norm:
                self._look_for_frozen_norms(model)
            key = f"{model.name} {is_training}"
            is_new = key not in stretches or (not stretches[key] and is_due(step.event.number))
            if is_new and self._count < MAX_STRETCHES:
                stretches.pop(f"{model.name} {not is_training}", None)
                stretches[key] = self._begin(model, step, is_training)
            if stretch := stretches.get(key):
                stretch.steps += 1
                if stretch.steps <= 3:
                    NOTEBOOK.write(stretch)
        self._calls.clear()
        self._lines.clear()

    def after_update_by_hand(self, step: Any) -> None:
        self.before_step(self, step)
