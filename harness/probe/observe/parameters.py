"""Which parameters get gradients, which optimiser holds them, and whether they move."""

from __future__ import annotations

import os
from functools import partial
from typing import Any, Iterator

from .. import BATCHES_VARIABLE
from ..observations import Parameter, Replica, Shortened
from ..watch.identity import IdentityMap
from ..watch.measuring import measured
from ..watch.models import Place
from ..watch.recorder import is_distributed
from ..watch.surveys import Surveying, sample_of
from .notebook import NOTEBOOK, around, is_due
from .observer import Observer

MAX_PARAMETERS = 20_000  # as a program may copy its model at every step


class ParameterObserver(Observer):
    topic = "parameters"

    def install(self) -> None:
        self._known: IdentityMap[tuple[Parameter, bytes]] = IdentityMap()
        self._count = 0
        self._copies: IdentityMap[bool] = IdentityMap()
        self._stepped: IdentityMap[bool] = IdentityMap()
        self._left: IdentityMap[Surveying | None] = IdentityMap()  # each optimiser's weights
        self._backwards = 0
        self._since_new_optimiser = 0
        self._is_edited = False
        around(self.framework.layer_class, ["__setstate__"], self.topic, before=self._note_copy)

    def _note_copy(self, layer: Any, *_: Any) -> None:
        self._copies.set(layer, True)

    def _owners(self) -> Iterator[tuple[Any, Place | None]]:
        """Layers that no model lists come last, so that shared parameters go by listed names."""
        models = self.calls.models
        layers = [(layer, models.places.get(layer)) for layer in models.all_layers()]
        return iter(sorted(layers, key=lambda pair: pair[1] is None))

    def _first_look(self, layer: Any, place: Place | None, name: str, tensor: Any) -> Parameter:
        owner = place.layer if place else type(layer).__name__
        root = place and place.model.root()
        return Parameter(
            model=place.model.name if place else "",
            name=f"{owner}.{name}".lstrip("."),
            is_registered=place is not None,
            is_inherited=bool(
                self._copies.get(layer)
                or self.library.inherited.get(tensor)
                or self._is_pretrained(root, place.layer if place else "")
            ),
        )

    def _is_pretrained(self, layer: Any, path: str) -> bool:
        """Transformers fills in weights by ways of its own, and says where they came from."""
        for name in (*path.split("."), ""):
            if layer is None:
                return False
            if vars(layer).get("name_or_path"):
                return True
            layer = vars(layer).get(self.framework.children_attribute, {}).get(name)
        return False

    def _look(self) -> None:
        holders = {
            id(tensor): optimiser
            for optimiser in self.library.optimisers.objects()
            for tensor in self.library.parameters_of(optimiser)
        }
        tensors: dict[int, tuple[Parameter, Any]] = {}
        for layer, place in self._owners():
            for name, tensor in vars(layer).get("_parameters", {}).items():
                if tensor is None or id(tensor) in tensors:
                    continue
                if not self.framework.is_trainable(tensor):
                    continue
                has_gradient = self.library.has_gradient(tensor)
                known = self._known.get(tensor)
                if not known and (self._count >= MAX_PARAMETERS or not (place or has_gradient)):
                    continue
                values = sample_of(self.framework, tensor).tobytes()
                if not known:
                    self._count += 1
                    first = self._first_look(layer, place, name, tensor)
                    known = self._known.set(tensor, (first, values))
                seen, first_values = known
                seen.looks += 1
                seen.looks_with_gradient += has_gradient
                seen.has_moved |= values != first_values
                seen.is_fixed_model = bool(place and not place.model.has_trained)
                if id(tensor) in holders:
                    seen.optimiser = type(holders[id(tensor)]).__name__
                if seen.looks == 1:
                    NOTEBOOK.write(seen)
                tensors[id(tensor)] = seen, tensor
        if is_distributed():
            self.recorder.catch_up()
            fingerprints = {
                f"{seen.model}.{seen.name}": measured(tensor).values
                for seen, tensor in tensors.values()
            }
            NOTEBOOK.write(
                Replica(
                    backward=self._backwards, fingerprints=fingerprints, is_edited=self._is_edited
                )
            )

    def after_backward(self) -> None:
        self._backwards += 1
        self._since_new_optimiser += 1
        if self._backwards == 1 and (self.recorder.last_step or os.environ.get(BATCHES_VARIABLE)):
            NOTEBOOK.write(Shortened())
        if is_due(self._backwards) or self._since_new_optimiser <= 2:
            self._look()

    def before_step(self, optimiser: Any, step: Any) -> None:
        is_new = not self._stepped.get(optimiser)
        left = self._left.get(optimiser)
        if step.event.number == 1:
            self._since_new_optimiser = 0
        if is_new or is_due(step.event.number):
            for tensor in step.parameters:
                if known := self._known.get(tensor):
                    known[0].is_stepped = True
        if left and step.before:
            self.recorder.defer(partial(self._note_edit, left, step.before), left.waits)

    def _note_edit(self, left: Surveying, found: Surveying) -> None:
        self._is_edited |= left.finish().squares not in (0, found.finish().squares)

    def after_step(self, optimiser: Any, step: Any) -> None:
        self._stepped.set(optimiser, True)
        if is_distributed():
            self._left.set(optimiser, step.after)
