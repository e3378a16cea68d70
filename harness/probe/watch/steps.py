"""Every loss and every step: its settings, gradient, update and weights."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Callable

import numpy as np

from ..fingerprint import PROJECTIONS, WIDTH, from_parts, private_generator, sum_of_squares
from ..trace import BY_HAND, Entry, Event, Happening, Kind, Scope
from .calls import CallWatcher
from .copies import Copies
from .identity import IdentityMap
from .measuring import Measured, add, add_arrays, add_scalar, arrays_in
from .memory import SAMPLED
from .recorder import FIRST_DETAILED, is_distributed
from .surveys import Survey, Surveying, survey

MAX_OPTIMISERS_OF_A_CLASS = 64
WEIGHTS_IN_TABLE = 65_521  # a prime, so that no two parameters start at the same place


@lru_cache(maxsize=8)
def _sample_weights(lengths: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A weight for each sampled value; the projections that have any; and where each one starts."""
    shares = np.arange(len(lengths)) * min(len(lengths), PROJECTIONS) // len(lengths)
    groups = np.repeat(shares, lengths)
    # Each parameter keeps its weights when another's gradient comes or goes.
    table = private_generator(SAMPLED).standard_normal(WEIGHTS_IN_TABLE + SAMPLED)
    starts = np.arange(len(lengths)) * SAMPLED % WEIGHTS_IN_TABLE
    weights = np.concatenate([table[at : at + count] for at, count in zip(starts, lengths)])
    return weights / np.sqrt(np.bincount(groups)[groups]), *np.unique(groups, return_index=True)


def _group_names(names: Sequence[str]) -> list[str]:
    """What each projection of a step's totals covers."""
    count = min(len(names), PROJECTIONS)
    groups: list[list[str]] = [[] for _ in range(count)]
    for at, name in enumerate(names):
        groups[at * count // len(names)].append(name)
    return [" to ".join(dict.fromkeys((group[0], group[-1]))) for group in groups]


def _total(found: Survey, length: int) -> Measured:
    if not math.isfinite(found.squares):
        is_nan = math.isnan(found.squares)
        return Measured((length,), "", [0.0] * WIDTH, int(is_nan), int(not is_nan))
    weights, groups, starts = _sample_weights(found.lengths)
    projections = np.zeros(PROJECTIONS)
    projections[groups] = np.add.reduceat(found.samples * weights, starts)
    return Measured((length,), "", from_parts(math.sqrt(found.squares / length), projections))


def _update(before: Surveying, after: Surveying) -> Measured:
    """Of the sampled values alone, which spares a copy of the weights at every step."""
    change = after.finish().samples - before.finish().samples
    return _total(Survey(sum_of_squares(change), change, after.finish().lengths), len(change))


def _add_total(event: Event, kind: Kind, found: Surveying, before: Surveying | None = None) -> None:
    """With `before`, of the change since then."""

    def finish() -> Measured:
        return _update(before, found) if before else _total(found.finish(), found.length)

    if found.length:
        add(event, Entry(kind, scope=Scope.ALL), finish if found.waits else finish())


class _Step:
    """One step, from the moment when its gradients are complete."""

    def __init__(self, watcher: StepWatcher, event: Event, parameters: Sequence[Any]) -> None:
        self.watcher = watcher
        self.event = event
        self.parameters = parameters
        self.names: list[str] = []
        self.have_gradients: list[bool] = []
        self.copies: Copies | None = None
        self.before: Surveying | None = None
        self.after: Surveying | None = None

    def _survey(self, tensors: Sequence[Any], with_squares: bool = True) -> Surveying | None:
        try:
            return survey(self.watcher.framework, tensors, with_squares)
        except Exception:  # frameworks refuse in many ways
            self.watcher.recorder.blind_spot(f"tensors of {self.event.subject} that cannot be read")
            return None

    def _name_parameters(self) -> None:
        """In the model's order, however the optimiser groups them."""
        known = list(self.watcher.calls.models.parameters())
        places = {id(tensor): (at, name) for at, (name, tensor) in reversed(list(enumerate(known)))}
        keys = [
            places.get(id(parameter), (len(known) + at, f"parameter {at + 1}"))
            for at, parameter in enumerate(self.parameters)
        ]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self.watcher.orders[self.event.subject] = order
        self.names = [keys[at][1] for at in order]
        groups = {self.event.subject: _group_names(self.names)}
        recorder = self.watcher.recorder
        recorder.note(parameter_groups={**groups, **recorder.header.parameter_groups})

    def read_gradients(self, settings: Mapping[str, Any]) -> None:
        """Before the optimiser runs, as some overwrite them."""
        event = self.event
        watcher = self.watcher
        if event.detailed or len(watcher.orders.get(event.subject, ())) != len(self.parameters):
            self._name_parameters()
        self.parameters = [self.parameters[at] for at in watcher.orders[event.subject]]
        for name, setting in settings.items():
            parts = enumerate(setting) if isinstance(setting, (list, tuple)) else [(None, setting)]
            for at, value in parts:
                if value is not None and not isinstance(value, (bool, str)):
                    with suppress(TypeError, ValueError):  # it is no number
                        title = name if at is None else f"{name}[{at}]"
                        add_scalar(event, Kind.SETTING, title, float(value))
        gradients = [watcher.framework.gradient(parameter) for parameter in self.parameters]
        self.have_gradients = [gradient is not None for gradient in gradients]
        if event.detailed:
            # From the last layer back, so that the first to differ is nearest the cause.
            for name, gradient in reversed(list(zip(self.names, gradients))):
                arrays = list(arrays_in(gradient))
                add_arrays(watcher.recorder, event, Entry(Kind.GRADIENT, name), arrays)
            self.copies = Copies(watcher.framework, watcher.recorder.folder)
            for parameter in self.parameters:
                self.copies.add(parameter)
        if found := self._survey(gradients):
            _add_total(event, Kind.GRADIENT, found)
        # Only the rule on replicas asks whether any weight was edited between two steps.
        self.before = self._survey(self.parameters, with_squares=is_distributed())

    def has_moved(self) -> bool:
        now = self._survey(self.parameters, with_squares=False)
        if not (self.before and now):
            return False
        return bool((now.finish().samples - self.before.finish().samples).any())

    def read_weights(self) -> None:
        event = self.event
        if self.copies:
            for name, parameter in zip(self.names, self.parameters):
                if change := self.copies.change_of(parameter):
                    add(event, Entry(Kind.UPDATE, name), change)
            self.copies.close()
        if self.before and (after := self._survey(self.parameters)):
            _add_total(event, Kind.UPDATE, after, self.before)
            _add_total(event, Kind.WEIGHTS, after)
            self.after = after


class StepWatcher:
    def __init__(self, calls: CallWatcher) -> None:
        self.calls = calls
        self.framework = calls.framework
        self.recorder = calls.recorder
        self.orders: dict[str, list[int]] = {}  # of each optimiser's parameters
        self._names: IdentityMap[str] = IdentityMap()
        self._is_stepping = False
        self._has_optimiser = False
        self._has_stepped = False
        self._stepped_together: set[str] = set()
        self._by_hand: _Step | None = None
        calls.before_call = self._look_for_an_update_by_hand
        self.recorder.finishers.append(self._look_for_an_update_by_hand)

    def note_optimiser(self, _: Any) -> None:
        self._has_optimiser = self.recorder.trains = True

    def note_loss_scaler(self, scaler: Any) -> None:
        if not self.framework.compiling():
            with self.recorder.guard:
                if getattr(scaler, "_enabled", getattr(scaler, "_enable", True)):
                    self.recorder.note(scales_loss=True)

    def backward(self, original: Any) -> Any:
        """The function takes the loss as its first argument."""

        def backward(*args: Any, **kwargs: Any) -> Any:
            if self.framework.compiling() or not args:
                return original(*args, **kwargs)
            if self.framework.tracing() or self.framework.in_backward_pass():
                return original(*args, **kwargs)
            if self.calls.state.is_unwatched:
                return original(*args, **kwargs)
            self._look_for_an_update_by_hand()
            with self.recorder.guard:
                self.recorder.trains = self.recorder.is_busy = True
                event = self.recorder.begin(Event(Happening.BACKWARD, ""))
                add_arrays(self.recorder, event, Entry(Kind.LOSS), list(arrays_in(args[0])))
                self.recorder.end(event)
            self.calls.tell_observers("before_backward", args[0])
            result = self.calls.unwatched(original, *args, **kwargs)
            self.calls.tell_observers("after_backward")
            if not (self._has_stepped or self._is_stepping):
                self._expect_an_update_by_hand()
            return result

        return backward

    def _novelty(self) -> str:
        return "layers" if self.calls.last_detailed_step > self.recorder.steps else ""

    def _expect_an_update_by_hand(self) -> None:
        with self.recorder.guard:
            named = self.calls.models.parameters()
            unique = {id(p): p for _, p in named if self.framework.is_trainable(p)}
            if unique:
                event = Event(Happening.STEP, BY_HAND)
                event.detailed = self.recorder.steps < FIRST_DETAILED and not self._has_optimiser
                self._by_hand = _Step(self, event, list(unique.values()))
                self._by_hand.read_gradients({})

    def _look_for_an_update_by_hand(self) -> None:
        """Weights that moved after a backward pass, with no optimiser at work, make a step."""
        step = self._by_hand
        if step is None:
            return
        with self.recorder.guard:
            self._by_hand = None
            if step.has_moved():
                is_detailed = step.event.detailed
                self.recorder.begin(step.event).detailed = is_detailed
                step.read_weights()
                self._complete(step.event)
                if not self._has_optimiser:  # else it may be a mere clamp, before the first step
                    self.calls.tell_observers("after_update_by_hand", step)

    def _complete(self, event: Event) -> None:
        self.recorder.end(event)
        self.recorder.steps = event.step
        self.recorder.is_busy = False

    def _begin(self, optimiser: Any, parameters: Sequence[Any]) -> _Step:
        name = self._names.get(optimiser)
        if name is None:
            title = type(optimiser).__name__
            name, count = self.recorder.numbered(title)
            if count >= MAX_OPTIMISERS_OF_A_CLASS:
                name = f"{title}#{MAX_OPTIMISERS_OF_A_CLASS} and later"
            self._names.set(optimiser, name)
        # Optimisers that step one after another share the step.
        shares = self.recorder.steps and not self.recorder.is_busy
        if not shares or name in self._stepped_together:
            self._stepped_together.clear()
        event = Event(Happening.STEP, name)
        event.step = self.recorder.steps + (not self._stepped_together)
        self._stepped_together.add(name)
        return _Step(self, self.recorder.begin(event, self._novelty()), parameters)

    def stepper(
        self,
        parameters_of: Callable[[Any], Sequence[Any]],
        settings_of: Callable[[Any], Mapping[str, Any]],
    ) -> Callable[[Any], Any]:
        """Makes wrappers for `step` methods. Of an optimiser that steps others, only it counts."""

        def wrapper_of(original: Any) -> Any:
            def step(optimiser: Any, /, *args: Any, **kwargs: Any) -> Any:
                if self.framework.compiling() or self._is_stepping or self.framework.tracing():
                    return original(optimiser, *args, **kwargs)
                return self._watch(original, optimiser, args, kwargs, parameters_of, settings_of)

            return step

        return wrapper_of

    def _watch(
        self,
        original: Any,
        optimiser: Any,
        args: Any,
        kwargs: Any,
        parameters_of: Callable[[Any], Sequence[Any]],
        settings_of: Callable[[Any], Mapping[str, Any]],
    ) -> Any:
        steps: list[_Step] = []

        def read_gradients() -> None:
            with self.recorder.guard:
                if not steps and (parameters := parameters_of(optimiser)):
                    steps.append(self._begin(optimiser, parameters))
                    steps[0].read_gradients(settings_of(optimiser))
                    self.calls.tell_observers("before_step", optimiser, steps[0])

        closure = args[0] if args else kwargs.get("closure")
        if callable(closure) and not hasattr(closure, "shape"):  # it computes the gradients

            def watched_closure() -> Any:
                loss = closure()
                read_gradients()
                return loss

            if args:
                args = watched_closure, *args[1:]
            else:
                kwargs = {**kwargs, "closure": watched_closure}
        else:
            read_gradients()
        self._by_hand = None
        self._is_stepping = self._has_stepped = True
        try:
            result = original(optimiser, *args, **kwargs)
        finally:
            self._is_stepping = False
        with self.recorder.guard:
            for step in steps:
                step.read_weights()
                self._complete(step.event)
                self.calls.tell_observers("after_step", optimiser, step)
        return result
