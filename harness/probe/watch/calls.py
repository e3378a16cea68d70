"""Every call of a model: its input, mode and output, and its layers whenever something is new."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any, Callable

from ..trace import Entry, Event, Happening, Kind, Mode, Role, Samples
from .framework import Framework
from .identity import Patches
from .measuring import add_arrays, arrays_in, by_sample, outputs_in
from .models import Models, Place, has_weights
from .recorder import MAX_SAMPLES, Recorder
from .variant import NUDGED_LAYER, VARIANT, nudged, scrambled

MAX_USES = 3  # of one layer within one call, as of a recurrent cell
MAX_SHAPES = 1000


class Call:
    """One call of a model or an engine, from its input to its output."""

    def __init__(self, recorder: Recorder, event: Event, inputs: Any, novelty: str = "") -> None:
        self.recorder = recorder
        in_thread = threading.current_thread() is not threading.main_thread()
        event.unordered = in_thread or recorder.is_in_worker
        self.event = recorder.begin(event, novelty)
        self.layer_names: dict[int, str] = {}  # empty if its layers are not wanted
        self.uses: Counter[str] = Counter()
        arrays = list(arrays_in(inputs))
        add_arrays(recorder, event, Entry(Kind.INPUT), arrays)
        wants_samples = event.mode is Mode.EVALUATION and event.role is not Role.HELPER
        self.input_rows = []
        if wants_samples and recorder.samples[event.stream] < MAX_SAMPLES:
            self.input_rows = by_sample(arrays)
            self.batch = next((array.shape[0] for _, array in arrays if len(array.shape)), 0)
        if event.role is not Role.HELPER:
            recorder.calls += 1
            recorder.is_busy = True

    def add_layer(self, name: str, output: Any) -> None:
        self.uses[name] += 1
        if self.uses[name] <= MAX_USES:
            entry = Entry(Kind.LAYER, name, use=self.uses[name])
            add_arrays(self.recorder, self.event, entry, list(arrays_in(output)))

    def add_output(self, output: Any, ordered: bool, is_engine: bool = False) -> None:
        event = self.event
        arrays = outputs_in(output)
        add_arrays(self.recorder, event, Entry(Kind.OUTPUT), arrays)
        if not arrays and output is not None and event.role is Role.MODEL:
            self.recorder.blind_spot(f"the output of {event.subject}, a {type(output).__name__}")
        if self.input_rows and (rows := by_sample(arrays, self.batch)):
            call = event.subject, event.layer, event.number
            samples = Samples(self.input_rows, rows, ordered, call, is_engine)
            self.recorder.add_samples(event, samples)


def _argument_values(args: Any, kwargs: Mapping[str, Any]) -> Any:
    return args[0] if len(args) == 1 and not kwargs else {**dict(enumerate(args)), **kwargs}


class CallWatcher:
    def __init__(
        self, framework: Framework, recorder: Recorder, only_adopted: bool = False
    ) -> None:
        self.framework = framework
        self.recorder = recorder
        self.only_adopted = only_adopted
        self.models = Models(framework, recorder)
        self.state = recorder.thread
        self.before_call: Callable[[], None] = lambda: None
        self.tell_observers: Callable[..., None] = lambda moment, *given: None
        self.before_export: Callable[[Any, Any, Any], None] = lambda model, args, kwargs: None
        self.after_export: Callable[[], None] = lambda: None
        self.last_detailed_step = 0

    def install(self, patches: Patches) -> None:
        compiling = self.framework.compiling
        state = self.state

        def wrapper_of(original: Any) -> Any:
            def call(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
                if compiling() or (state.is_inside and state.call is None):
                    return original(layer, *args, **kwargs)
                return self._watch(original, layer, args, kwargs)

            return call

        patches.wrap(self.framework.layer_class, "__call__", wrapper_of)

    def unwatched(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        """Call a function that runs layers for its own ends, such as an export."""
        state = self.state
        before = state.is_inside, state.is_unwatched, state.call
        state.is_inside = state.is_unwatched = True
        state.call = None
        try:
            return function(*args, **kwargs)
        finally:
            state.is_inside, state.is_unwatched, state.call = before

    def exporter(self, original: Any) -> Any:
        """An export is gated by its weights, which stay as they are even when noise is measured."""

        def export(*args: Any, **kwargs: Any) -> Any:
            model = next(iter((*args, *kwargs.values())), None)
            if isinstance(model, self.framework.layer_class) and not self.state.is_inside:
                with self.recorder.guard:
                    adopted = self.models.place_of(self.framework.unwrapped(model)).model
                    if adopted.is_fresh:
                        self.models.start(adopted, perturb=False)
                        adopted.is_fresh = VARIANT.perturbs  # should it be called later
                self.before_export(model, args, kwargs)
                result = self.unwatched(original, *args, **kwargs)
                self.after_export()
                return result
            return self.unwatched(original, *args, **kwargs)

        return export

    def _watch(self, original: Any, layer: Any, args: Any, kwargs: Any) -> Any:
        if self.framework.tracing():
            return original(layer, *args, **kwargs)
        if not self.state.is_inside:
            place = None
            with self.recorder.guard:
                place = self._place_of(layer)
            if place is None:
                return self.unwatched(original, layer, *args, **kwargs)
            if not (place.layer and self._enter_direct_forward(place)):
                return self._watch_outermost(original, layer, place, args, kwargs)
        call = self.state.call
        output = original(layer, *args, **kwargs)
        name = call.layer_names.get(id(layer)) if call else None
        if call and name:
            output = nudged(output) if name == NUDGED_LAYER else output
            if call.event.detailed:
                with self.recorder.guard:
                    call.add_layer(name, output)
        return output

    def _place_of(self, layer: Any) -> Place | None:
        """None if the call is of no interest."""
        framework = self.framework
        if framework.in_backward_pass():  # checkpointing runs layers again there
            return None
        if vars(layer).get("_is_replica"):
            return None
        inner = framework.unwrapped(layer)
        if self.only_adopted:
            return self.models.places.get(inner)
        # Loaders call their transforms in threads and workers. Their batches are recorded.
        aside = threading.current_thread() is not threading.main_thread()
        if (aside or self.recorder.is_in_worker) and not has_weights(inner):
            return self.models.places.get(inner) if framework.hides_layers(inner) else None
        return self.models.place_of(inner)

    def _novelty(self, place: Place, mode: Mode, inputs: Any) -> str:
        """What begins with this call, if anything does."""
        model = place.model
        shapes = place.layer, mode, *(tuple(array.shape) for _, array in arrays_in(inputs))
        news = {
            "load": model.is_fresh,
            "mode": mode is not model.mode,
            "epoch": self.recorder.epochs != model.epoch,
            "shape": shapes not in model.shapes and len(model.shapes) < MAX_SHAPES,
        }
        model.mode = mode
        model.epoch = self.recorder.epochs
        if news["shape"]:
            model.shapes.add(shapes)
        return next((name for name, is_new in news.items() if is_new), "")

    def _begin(self, layer: Any, place: Place, inputs: Any) -> Call:
        model = place.model
        inner = self.framework.unwrapped(layer)
        mode = Mode.TRAINING if getattr(inner, "training", False) else Mode.EVALUATION
        if place.role is Role.HELPER:
            mode = Mode.NONE
        novelty = self._novelty(place, mode, inputs) if model.has_weights else ""
        if model.is_fresh:
            self.models.start(model)
        model.has_trained |= mode is Mode.TRAINING and self.framework.learning()
        event = Event(Happening.CALL, model.name, place.layer, mode, place.role)
        call = Call(self.recorder, event, inputs, novelty)
        if (event.detailed or NUDGED_LAYER) and model.root() is not None:
            call.layer_names = self.models.layer_names(model)
            call.layer_names.pop(id(inner), None)
            if reason := self.framework.hides_layers(layer):
                self.recorder.blind_spot(f"the layers of {model.name}, which {reason} hides")
        if event.detailed and mode is Mode.TRAINING:
            self.last_detailed_step = event.step
        return call

    def _enter(self, layer: Any, place: Place, inputs: Any) -> Call | None:
        if place.role is not Role.HELPER:
            self.before_call()
            self.recorder.before_call()
        call = None
        with self.recorder.guard:
            call = self._begin(layer, place, inputs)
        self.tell_observers("before_call", layer, place, inputs)
        self.state.is_inside = True
        self.state.call = call if call and call.layer_names else None
        return call

    def _leave(self) -> None:
        self.tell_observers("after_forward")
        self.state.is_inside = False
        self.state.call = None

    def _end(self, call: Call | None, layer: Any, place: Place, output: Any) -> None:
        if call is None:
            return
        with self.recorder.guard:
            call.add_output(output, ordered=not isinstance(output, Mapping))
            if call.event.detailed and call.event.mode is Mode.TRAINING:
                inner = self.framework.unwrapped(layer)
                self.models.add_statistics(call.event, place.model, inner, place.layer)
            self.recorder.end(call.event)
        self.tell_observers("after_call", layer, place, output)

    def _watch_outermost(
        self, original: Any, layer: Any, place: Place, args: Any, kwargs: Any
    ) -> Any:
        call = self._enter(layer, place, _argument_values(args, kwargs))
        try:
            output = original(layer, *args, **kwargs)
        finally:
            self._leave()
        if NUDGED_LAYER and (place.layer or place.model.name) == NUDGED_LAYER:
            output = nudged(output)
        self._end(call, layer, place, output)
        answers = call and (call.event.mode is Mode.EVALUATION or not self.framework.learning())
        if (
            VARIANT.scrambled
            and answers
            and place.role is not Role.HELPER
            and not self.only_adopted
        ):
            return scrambled(output)
        return output

    def _enter_direct_forward(self, part: Place) -> bool:
        """Whether this layer runs in a `forward` that the program called itself.

        That call began unseen. Python's profiling hook tells us what it returns, so no class or
        object of the program's is changed, as TorchScript and pickle would notice.
        """
        found = None
        frame: Any = sys._getframe(2)
        while frame:
            code = frame.f_code
            if code.co_name == "forward" and code.co_argcount:
                owner = frame.f_locals.get(code.co_varnames[0])
                place = self.models.places.get(owner)
                if place and place.model is part.model:
                    found = frame, owner, place
            frame = frame.f_back
        if found is None:
            return False
        frame, owner, place = found
        if sys.getprofile():
            self.recorder.blind_spot(f"what {place.model.name}.forward returns, under a profiler")
            return False
        names = frame.f_code.co_varnames[1 : frame.f_code.co_argcount]
        given = [frame.f_locals.get(name) for name in names]
        call = self._enter(owner, place, _argument_values(given, {}))

        def on_event(running: Any, what: str, value: Any) -> None:
            if running is frame and what == "return":
                sys.setprofile(None)
                self._leave()
                self._end(call, owner, place, value)

        sys.setprofile(on_event)
        return True
