"""A step that the harness runs again after a red: it lists one call's values, and ends."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable

import numpy as np

from .. import LOCATE_VARIABLE, RESULTS_VARIABLE
from ..observe.observer import Observer
from ..trace import Event, Happening, Kind
from ..values import children, framework_of
from ..watch import engines
from ..watch.measuring import arrays_in
from ..watch.models import Place
from ..watch.recorder import RECORDER
from . import FEED_FILE, LISTING_FILE, Listing, Order
from .aside import describe, stop_watching
from .eager import list_model
from .flow import as_array
from .graph import Feed, Graph
from .onnx_graph import OnnxGraph
from .paddle_graph import PaddleGraph

SAME_CALL = 1e-5


def served_by(engine: Any, outputs: Mapping[str, Any]) -> tuple[Graph, dict[int, np.ndarray]]:
    """An engine's graph, and the arrays that it gave, by their places among the graph's outputs."""
    graph: Graph
    if hasattr(engine, "get_outputs"):
        graph = OnnxGraph(engine)
        names = graph.output_names()
    elif config := engines.CONFIGS.get(engine):
        graph = PaddleGraph(config)
        names = engine.get_output_names()
    else:
        raise LookupError("the predictor did not come from create_predictor")
    arrays = {name: one for name, one in outputs.items() if hasattr(one, "shape")}
    return graph, {names.index(name): as_array(one) for name, one in arrays.items()}


class _Rerun:
    def __init__(self) -> None:
        self.order = Order(**json.loads(Path(os.environ[LOCATE_VARIABLE]).read_text()))
        self.folder = Path(os.environ[RESULTS_VARIABLE])
        if (self.folder / LISTING_FILE).exists():  # an earlier program of this step made the call
            os._exit(0)
        self.is_due = False  # the call that has just ended is the one
        RECORDER.listeners.append(self._event_ended)
        engines.LISTENERS.append(self._engine_ran)

    def _event_ended(self, event: Event) -> None:
        order = self.order
        kinds = Kind.INPUT, Kind.OUTPUT
        found = [row for entry, row in zip(event.entries, event.values) if entry.kind in kinds]
        self.is_due = (
            (event.what, event.subject, event.layer) == (Happening.CALL, order.subject, order.layer)
            and len(found) == len(order.fingerprints)
            and np.allclose(found, order.fingerprints, rtol=SAME_CALL, atol=SAME_CALL)
        )

    def replacement(self, path: str, array: np.ndarray) -> np.ndarray:
        """For an input of the reference. What the engine is not given repeats the shared sample."""
        with np.load(self.order.feed) as feed:
            if path in self.order.pairs:
                fed = np.asarray(feed[self.order.pairs[path]], array.dtype)
                return fed.reshape(len(fed), *array.shape[1:])
            batch = len(feed[next(iter(self.order.pairs.values()))])
        has_rows = array.ndim and len(array) > self.order.sample and len(array) != batch
        return array[[self.order.sample] * batch] if has_rows else array

    def _engine_ran(self, engine: Any, name: str, inputs: Any, outputs: Any) -> None:
        def listings() -> Iterator[Listing]:
            feed: Feed = {key: as_array(np.asarray(one)) for key, one in inputs().items()}
            if not feed:
                raise LookupError("the session's inputs are bound, and cannot be read")
            graph, served = served_by(engine, outputs())
            if self.order.feed:
                feed = {key: self.replacement(f"[{key}]", one) for key, one in feed.items()}
                served = dict(enumerate(graph.run(feed)))
            else:
                named: Any = {f"[{key}]": array for key, array in feed.items()}
                np.savez(self.folder / FEED_FILE, **named)
            return graph.listings(feed, served)

        if self.is_due and self.order.is_engine:
            self.finish(listings)

    def finish(self, listings: Callable[[], Iterator[Listing]]) -> None:
        stop_watching()
        listing = Listing()
        try:
            for listing in listings():
                self._write(listing)
        except Exception as error:
            listing.problem = "" if listing.values else describe(error)
            self._write(listing)
        finally:
            os._exit(0)

    def _write(self, listing: Listing) -> None:
        with (self.folder / LISTING_FILE).open("a") as file:
            file.write(json.dumps(listing.to_json()) + "\n")


@lru_cache(maxsize=None)
def rerun() -> _Rerun:
    return _Rerun()


class RerunObserver(Observer):
    topic = "calls to locate a fault in"

    def install(self) -> None:
        rerun()

    def before_call(self, layer: Any, place: Place, inputs: Any) -> None:
        self._inputs = inputs

    def after_call(self, layer: Any, place: Place, output: Any) -> None:
        if rerun().is_due and not rerun().order.is_engine:
            rerun().finish(lambda: self._listings(self.framework.unwrapped(layer)))

    def _listings(self, model: Any) -> Iterator[Listing]:
        reason = self.framework.hides_layers(model)
        if reason == "TorchScript" or type(model).__name__.endswith("TranslatedLayer"):
            yield Listing(problem=f"{reason} hides the layers of {type(model).__name__}")
            return
        given = self._replaced(self._inputs, "")
        # Several arguments come as one dict, with numbers for the keys of the positional ones.
        names = model.forward.__code__.co_varnames if hasattr(model.forward, "__code__") else ()
        if isinstance(given, dict) and (0 in given or given.keys() <= set(names)):
            args = [given.pop(at) for at in range(len(given)) if at in given]
            yield list_model(self.framework, model, args, given)
        else:
            yield list_model(self.framework, model, [given], {})

    def _replaced(self, value: Any, path: str) -> Any:
        if framework_of(value):
            return self.library.tensor(rerun().replacement(path, as_array(value)), value)
        if not any(arrays_in(value)) or children(value) is None:
            return value
        if isinstance(value, Mapping):
            return {key: self._replaced(part, f"{path}[{key}]") for key, part in value.items()}
        parts = (self._replaced(v, f"{path}[{k}]") for k, v in (children(value) or {}).items())
        return getattr(value, "_make", type(value))(parts)
