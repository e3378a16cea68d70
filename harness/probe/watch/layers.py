"""A model's starting weights, and the input and layer outputs of its first few calls."""

from __future__ import annotations

import functools
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable

import numpy as np

from .. import NUDGE_VARIABLE
from ..values import as_array, framework_of
from .trace import MAX_CALLS, MAX_CALLS_FOR_SAMPLES, VARIANT, Trace, by_sample, readable

MAX_USES = 3  # of one layer within one call, as of a recurrent cell
MAX_MODELS_OF_A_CLASS = 8
NUDGE_FACTOR, _, NUDGED_LAYER = os.environ.get(NUDGE_VARIABLE, "").partition(",")


def _scaled(value: Any) -> Any:
    if framework_of(value):
        return value * float(NUDGE_FACTOR) if value.is_floating_point() else value
    if isinstance(value, dict):
        value.update({key: _scaled(item) for key, item in value.items()})
    elif type(value) in (list, tuple):
        return type(value)(map(_scaled, value))
    return value


def _plant_nudge(layer: Any) -> None:
    forward = layer.forward
    layer.forward = lambda *args, **kwargs: _scaled(forward(*args, **kwargs))


@dataclass(frozen=True)
class Framework:
    """What differs between PyTorch and Paddle."""

    layer_class: Any
    children: Callable[[Any], Iterable[Any]]
    named_layers: Callable[[Any], Iterable[tuple[str, Any]]]  # the layer itself comes first
    compiling: Callable[[], bool]  # asked before all else, as a compiler follows our code too
    tracing: Callable[[], bool]
    assign: Callable[[Any, np.ndarray], None]


@dataclass
class _Call:
    when: str
    thread: int
    with_layers: bool
    uses: Counter[str] = field(default_factory=Counter)


class LayerWatcher:
    def __init__(self, framework: Framework, trace: Trace) -> None:
        self.framework = framework
        self.trace = trace
        self.only_chosen = False  # leave alone the models that `adopt` was not given
        self.parameter_names: dict[int, str] = {}
        self._layers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._names: dict[int, str] = {}
        self._models: Counter[str] = Counter()
        self._calls: Counter[tuple[str, bool]] = Counter()
        self._spent: set[tuple[int, bool]] = set()
        self._call: _Call | None = None
        self._paused = 0
        self._originals: dict[str, Any] = {}

    def install(self) -> None:
        base = self.framework.layer_class
        self._originals = {n: getattr(base, n) for n in ("__call__", "__init__", "__setstate__")}
        original = base.__call__
        compiling = self.framework.compiling
        spent = self._spent

        @functools.wraps(original)
        def call(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
            if compiling() or (self._call is None and (id(layer), layer.training) in spent):
                return original(layer, *args, **kwargs)
            return self._watch(original, layer, args, kwargs)

        base.__call__ = call
        for name in ("__init__", "__setstate__"):
            setattr(base, name, self._registering(self._originals[name]))

    def uninstall(self) -> None:
        for name, original in self._originals.items():
            setattr(self.framework.layer_class, name, original)

    def _registering(self, original: Any) -> Any:
        """Layers do not know their parents, so finding a model takes a list of all layers."""

        @functools.wraps(original)
        def register(layer: Any, /, *args: Any, **kwargs: Any) -> None:
            original(layer, *args, **kwargs)
            if not self.framework.compiling():
                self._layers[id(layer)] = layer

        return register

    def _model_of(self, layer: Any) -> Any:
        everything = list(self._layers.values())
        parents = {id(c): p for p in reversed(everything) for c in self.framework.children(p)}
        while id(layer) in parents:
            layer = parents.pop(id(layer))
        return layer

    def _forget(self, key: int) -> None:
        """Another object may get this id."""
        self._names.pop(key, None)
        self._spent -= {(key, True), (key, False)}

    def _name(self, layer: Any, name: str) -> None:
        if id(layer) not in self._names:
            self._names[id(layer)] = name
            if name == NUDGED_LAYER:
                _plant_nudge(layer)
            weakref.finalize(layer, self._forget, id(layer)).atexit = False

    def adopt(self, model: Any, nudge: bool = True) -> None:
        """Name its layers and record its weights. Only a second model's names get a prefix."""
        if id(model) in self._names:
            return
        title = type(model).__name__
        parameters = list(model.named_parameters())
        prefix = f"{title}."
        if parameters:
            self._models[title] += 1
            if sum(self._models.values()) == 1:
                prefix = ""
            elif self._models[title] > 1:  # those past the limit share one name, and its calls
                title += f"#{min(self._models[title], MAX_MODELS_OF_A_CLASS)}"
                prefix = f"{title}."
        for name, layer in self.framework.named_layers(model):
            self._name(layer, prefix + name if name else title)
        for name, parameter in parameters:
            self.parameter_names[id(parameter)] = prefix + name
            if nudge and VARIANT.ulps and readable(parameter):
                values = as_array(parameter)
                if values.dtype.kind == "f":
                    self.framework.assign(parameter, VARIANT.nudged(values))
        if parameters and self.trace.wanted and not title.endswith(f"#{MAX_MODELS_OF_A_CLASS}"):
            for name, tensor in (*parameters, *model.named_buffers()):
                self.trace.add("weights", prefix + name, "", tensor)

    @contextmanager
    def exporting(self, model: Any) -> Iterator[None]:
        """An export is gated by its weights, which stay as they are even when noise is measured."""
        if isinstance(model, self.framework.layer_class) and not self._paused:
            with self.trace.writing():
                self.adopt(model, nudge=False)
        self._paused += 1
        try:
            yield
        finally:
            self._paused -= 1

    def _watch(self, original: Any, layer: Any, args: Any, kwargs: Any) -> Any:
        call = self._call
        elsewhere = call is not None and call.thread != threading.get_ident()
        if self._paused or elsewhere or self.framework.tracing():
            return original(layer, *args, **kwargs)
        if call is None:
            return self._watch_outermost(original, layer, args, kwargs)
        output = original(layer, *args, **kwargs)
        name = self._names.get(id(layer))
        if name and call.with_layers:
            call.uses[name] += 1
            use = call.uses[name]
            if use <= MAX_USES:
                when = call.when if use == 1 else f"{call.when}, use {use}"
                self.trace.add("forward", name, when, output)
        return output

    def _begin(self, layer: Any) -> _Call | None:
        """None if this call is of no interest."""
        has_weights = any(True for _ in layer.named_parameters())
        # A loader's threads call transforms in no fixed order.
        if not has_weights and threading.current_thread() is not threading.main_thread():
            return None
        if id(layer) not in self._names:
            if self.only_chosen:
                return None
            if not has_weights and self._calls[type(layer).__name__, layer.training] >= MAX_CALLS:
                return None  # a loss that is made anew for every step
            self.adopt(self._model_of(layer))
        key = self._names.get(id(layer), type(layer).__name__), layer.training
        self._calls[key] += 1
        number = self._calls[key]
        for_samples = has_weights and not layer.training and self.trace.wants_samples
        if self.trace.wanted and number <= (MAX_CALLS_FOR_SAMPLES if for_samples else MAX_CALLS):
            when = f"{'training' if layer.training and has_weights else ''} call {number}".strip()
            return _Call(when, threading.get_ident(), number <= MAX_CALLS)
        inner = (one for _, one in self.framework.named_layers(layer) if id(one) in self._names)
        self._spent.update((id(one), one.training) for one in inner)
        return None

    def _watch_outermost(self, original: Any, layer: Any, args: Any, kwargs: Any) -> Any:
        trace = self.trace
        call = None
        samples = None
        with trace.writing():
            call = self._begin(layer)
            name = self._names.get(id(layer), type(layer).__name__)
            if call:
                given = {**dict(enumerate(args)), **kwargs}
                value = args[0] if len(given) == len(args) == 1 else given
                inputs = readable(value)
                for path, array in inputs if call.with_layers else ():
                    trace.add_array("input", name + path, call.when, array)
                if not layer.training and trace.wants_samples:
                    samples = by_sample(inputs)
        # Even in a call of no interest, the inner layers must not be taken for models.
        self._call = call or _Call("", threading.get_ident(), with_layers=False)
        try:
            output = original(layer, *args, **kwargs)
        finally:
            self._call = None
        if call:
            with trace.writing():
                outputs = readable(output)
                for path, array in outputs if call.with_layers else ():
                    trace.add_array("forward", name + path, call.when, array)
                trace.add_samples(samples, outputs)
        return output
