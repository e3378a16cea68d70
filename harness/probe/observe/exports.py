"""Exports against the models that they came from.

Each is tried as it is written, on an input of our own, and then on those that the program gives it.
The model runs as a copy that was made before the export, so the program's own stays as it is.
"""

from __future__ import annotations

import copy
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, permutations
from pathlib import Path
from types import MethodType
from typing import Any, Callable

import numpy as np

from ..locate import made_up, onnx_file
from ..locate.aside import aside
from ..locate.eager import list_model
from ..locate.flow import as_array, relative_error
from ..locate.graph import Feed, Graph
from ..locate.onnx_graph import OnnxGraph
from ..locate.paddle_graph import PaddleGraph
from ..locate.rerun import served_by
from ..observations import EXPORT_LIMIT, ExportRun, Unobserved
from ..watch import engines
from ..watch.identity import IdentityMap
from ..watch.measuring import arrays_in
from ..watch.models import Place
from .notebook import NOTEBOOK, around
from .observer import Observer

MAX_VALUES = 50_000_000  # of a model that is copied
MAX_EXPORTS = 4
FIRST_RUNS = 2  # of an engine; after those, only runs with new shapes
MAX_RUNS = 6
MAX_ORDERS = 24  # in which a graph may take the model's inputs
MAX_ERROR = 1e9
NUDGE = 1e-6  # of an input, which moves the output as much as rounding may
NOISE_FACTOR = 10
FLAT = 1e-2  # if another input moves the output by less, it hides a fault of 1% inside
GRAPH_SUFFIXES = (".onnx", ".json", ".pdmodel", "")
HOOKS = ("_forward_hooks", "_forward_post_hooks")  # a copy's would report to the program
ROUNDS_OTHERWISE = ("use_gpu", "use_xpu", "mkldnn_int8_enabled", "onednn_int8_enabled")
_SUFFIX = re.compile(r"\.(onnx|json|pdmodel|pt|pth|ts)$")


@dataclass
class _Export:
    stem: str
    model: Any
    arguments: Any = None  # the exporter's examples or InputSpecs: positional, and by name
    file: str = ""
    stamp: object = None  # of that file, when we tried it
    trial: ExportRun | None = None


def _stem(path: Any) -> str:
    is_path = isinstance(path, (str, os.PathLike))
    return _SUFFIX.sub("", os.path.realpath(path)) if is_path else ""


def _stamp(path: str) -> object:
    status = Path(path).stat() if Path(path).is_file() else None
    return status and (status.st_ctime_ns, status.st_size)


def _arrays(value: Any) -> list[np.ndarray]:
    return [as_array(one) for _, one in arrays_in(value)]


def _graph_in(file: str) -> Graph:
    is_paddle = file.endswith((".json", ".pdmodel"))
    return PaddleGraph.of_file(file) if is_paddle else OnnxGraph.of_file(file)


def _is_rounded(engine: Any) -> bool:
    """The program may have quantised the file under the same name."""
    if config := engines.CONFIGS.get(engine):
        return PaddleGraph(config).is_rounded()
    path = getattr(engine, "_model_path", None)
    return onnx_file.is_rounded(
        Path(path).read_bytes() if path else getattr(engine, "_model_bytes", b"")
    )


def _are_alike(ours: list[np.ndarray], others: list[np.ndarray]) -> bool:
    return all(relative_error(one, other) < FLAT for one, other in zip(ours, others))


def _rows_are_alike(arrays: list[np.ndarray]) -> bool:
    return _are_alike([one[0] for one in arrays], [one[1] for one in arrays])


def _other_shapes(ours: list[np.ndarray], eager: list[np.ndarray]) -> str:
    """If each has one output, of the same kind but not of the same size."""
    if len(ours) == len(eager) == 1:
        one, other = ours[0], eager[0]
        if (one.ndim, one.dtype) == (other.ndim, other.dtype) and one.size != other.size:
            return f"{list(one.shape)}, not {list(other.shape)}" if one.dtype.kind == "f" else ""
    return ""


def _error(ours: list[np.ndarray], eager: list[np.ndarray]) -> float | None:
    """Each output against the nearest of its shape. None if no scores can be paired."""
    errors = []
    for one in ours:
        wide = one.astype(np.float64)
        alike = [other for other in eager if other.shape == one.shape and np.isfinite(other).all()]
        if alike and one.size and one.dtype.kind == "f" and one.itemsize >= 4:
            sizes = [max(np.square(other, dtype=np.float64).mean(), 1e-8) for other in alike]
            gaps = [np.square(wide - other).mean() for other in alike]
            error = math.sqrt(min(gap / size for gap, size in zip(gaps, sizes)))
            errors.append(error if error < MAX_ERROR else MAX_ERROR)
    return MAX_ERROR if _other_shapes(ours, eager) else max(errors, default=None)


class ExportObserver(Observer):
    topic = "exports"

    def install(self) -> None:
        self._exports: list[_Export] = []
        self._stems: IdentityMap[str] = IdentityMap()  # of engines and of loaded graphs
        self._shapes: IdentityMap[list[object]] = IdentityMap()  # that each has been checked on
        self._inputs: list[np.ndarray] = []
        self._begun: tuple[_Export, dict[str, object]] | None = None  # with its files' stamps
        self._has_located = False
        self._pid = os.getpid()
        module = self.library.module
        self.recorder.finishers.append(lambda: NOTEBOOK.attempt(self.topic, self._try_changed))
        self.calls.after_export = lambda: NOTEBOOK.attempt(self.topic, self._exported)
        engines.LISTENERS.append(self._engine_ran)
        self.calls.before_export = lambda *given: NOTEBOOK.attempt(self.topic, self._copy, *given)
        around(module.jit, ["load"], self.topic, after=self._loaded)
        if self.library.name == "paddle":
            bfloat16 = ["enable_mkldnn_bfloat16", "enable_onednn_bfloat16"]
            around(module.inference.Config, bfloat16, self.topic, before=self._lowered)
            around(module.inference, ["create_predictor"], self.topic, self._file_of, self._made)
        else:
            around(module.jit, ["trace"], self.topic, after=self._traced)

    def _copy(self, model: Any, args: Any, kwargs: Any) -> None:
        self._begun = None
        path = next(filter(_stem, (*args, *kwargs.values())), None)
        stem = _stem(path)
        if traced := self._stems.get(model):  # it is being saved
            self._exports += [replace(e, stem=stem) for e in self._exports if e.stem == traced]
            return
        self._exports = [one for one in self._exports if one.stem != stem][1 - MAX_EXPORTS :]
        layers = [layer for _, layer in self.framework.named_layers(model)]
        has_hooks = any(vars(layer).get(name) for layer in layers for name in HOOKS)
        is_loaded = any(type(layer).__name__.endswith("TranslatedLayer") for layer in layers)
        is_compiled = self.library.name == "torch" and self.framework.hides_layers(model)
        if has_hooks or is_loaded or is_compiled:
            return
        if sum(math.prod(one.shape) for one in model.parameters()) > MAX_VALUES:
            NOTEBOOK.write(Unobserved(what=f"the export of {type(model).__name__}, for its size"))
            return
        export = _Export(stem, self._eager_copy(model, layers))
        self._exports.append(export)
        if path and (arguments := self._arguments(model, args, kwargs)):
            export.arguments = made_up.kept(arguments)
            files = (os.path.realpath(path) + suffix for suffix in GRAPH_SUFFIXES)
            self._begun = export, {file: _stamp(file) for file in files}

    def _eager_copy(self, model: Any, layers: list[Any]) -> Any:
        """Copying a static function would turn the program's own back into an eager one."""
        forwards = (vars(layer).get("forward") for layer in layers)
        left_out = {id(one): one for one in forwards if hasattr(one, "dygraph_function")}
        with self.library.leaving_no_mark():
            twin = copy.deepcopy(model, left_out)
        for _, layer in self.framework.named_layers(twin):
            layer.training = False
            if function := getattr(vars(layer).get("forward"), "dygraph_function", None):
                vars(layer)["forward"] = MethodType(getattr(function, "__func__", function), layer)
        return twin

    def _arguments(self, model: Any, args: Any, kwargs: Any) -> tuple[Any, Any] | None:
        """What the exporter calls the model with."""
        if self.library.name == "torch":
            given = dict(zip(("model", "args"), args), **kwargs).get("args")
            if given is None or _stem(given):  # torch.jit.save has the path there
                return None
            positional = list(given) if isinstance(given, tuple) else [given]
            has_named = len(positional) > 1 and isinstance(positional[-1], dict)
            return positional, kwargs.get("kwargs") or (positional.pop() if has_named else {})
        specs = dict(zip(("layer", "path", "input_spec"), args), **kwargs).get("input_spec")
        specs = specs or getattr(model.forward, "_input_spec", None)
        return (list(specs), {}) if specs and not kwargs.get("output_spec") else None

    def _exported(self) -> None:
        if self._begun:
            export, stamps = self._begun
            export.file = next((file for file in stamps if _stamp(file) != stamps[file]), "")
            self._try_if_changed(export)

    def _try_changed(self) -> None:
        """The program may have simplified or mended a file since it wrote it."""
        for export in self._exports if os.getpid() == self._pid else ():
            self._try_if_changed(export)

    def _try_if_changed(self, export: _Export) -> None:
        if not export.file or _stamp(export.file) in (None, export.stamp):
            return
        export.stamp = _stamp(export.file)
        model = type(export.model).__name__
        found: dict[str, Any] = {"problem": "the model is on a GPU"}
        if all(map(self.framework.on_host, export.model.parameters())):
            found = aside(lambda: self._trial(export))
        seen = export.trial = export.trial or ExportRun(engine=Path(export.file).name, model=model)
        vars(seen).update(found.pop("trial", {"error": 0.0, "made_up": ""}), listings=found)
        NOTEBOOK.write(seen)
        if found.get("is_flat") and found["problem"]:
            what = f"most faults of the export of {model}, whose output barely depends on its input"
            NOTEBOOK.write(Unobserved(what=f"{what} ({found['problem']})"))
        if not seen.made_up:
            why = found["problem"]
            NOTEBOOK.write(Unobserved(what=f"the export of {model}, on an input of ours ({why})"))

    def _trial(self, export: _Export) -> Iterator[dict[str, Any]]:
        """The first input that both the model and the graph take decides."""
        graph = _graph_in(export.file)
        if self.library.name == "paddle":
            self.library.module.disable_static()
            self.library.module.jit.enable_to_static(False)
        first_problem = None
        for arguments in made_up.inputs_for(export.arguments):
            try:
                eager = self._called(export.model, arguments)
                error, feed, outputs = self._nearest_run(graph, _arrays(arguments), eager)
                break
            except Exception as problem:
                first_problem = first_problem or problem
        else:
            raise first_problem or LookupError
        # Noise is no input that the model was made for, and on it, rounding may decide the answer.
        if error > EXPORT_LIMIT:
            nudged = made_up.nudged(arguments, NUDGE)
            noise = _error(self._called(export.model, nudged), eager) or 0
            if noise > EXPORT_LIMIT / NOISE_FACTOR and error <= NOISE_FACTOR * noise:
                raise ArithmeticError(f"rounding alone moves the model's output by {noise:.2g}")
        seen = ExportRun(is_exact=not graph.is_rounded(), error=error)
        seen.shapes = _other_shapes(outputs, eager)
        seen.made_up = ", ".join(str(list(array.shape)) for array in feed.values())
        yield {"trial": {n: getattr(seen, n) for n in ("is_exact", "error", "shapes", "made_up")}}
        if seen.fails:
            yield from self._listings(
                export.model, arguments, graph, feed, dict(enumerate(outputs))
            )
        elif self._is_flat(export.model, arguments, eager):
            yield {"is_flat": True}
            yield self._inner_values(export.model, arguments, graph, feed)

    def _is_flat(self, model: Any, arguments: Any, eager: list[np.ndarray]) -> bool:
        """Whether the output barely depends on the input, as after a short training."""
        inputs = _arrays(arguments)
        rows = {len(one) if one.ndim else 0 for one in (*inputs, *eager)}
        if len(rows) == 1 and min(rows) > 1 and not _rows_are_alike(inputs):
            return _rows_are_alike(eager)  # which saves a call
        try:
            return _are_alike(self._called(model, made_up.varied(arguments)), eager)
        except Exception:  # the model takes only some values
            return False

    def _inner_values(self, model: Any, arguments: Any, graph: Graph, feed: Feed) -> dict[str, Any]:
        """Both sides' listings, and one that shows how far rounding moves each of the model's."""
        if graph.is_rounded():
            raise ArithmeticError("the graph is quantised or in half precision")
        nudged = aside(lambda: self._nudged_listing(model, arguments))
        if problem := nudged.pop("problem"):
            raise RuntimeError(problem)
        listing = list_model(self.framework, model, *self._tensors(model, arguments))
        return {"model": listing.to_json(), "graph": graph.listing(feed).to_json(), **nudged}

    def _nudged_listing(self, model: Any, arguments: Any) -> Iterator[dict[str, Any]]:
        """The weights are nudged too, as a nudge of the input fades in a flat model."""
        weights = list(model.parameters())
        arrays, arguments = made_up.nudged(([as_array(one) for one in weights], arguments), NUDGE)
        for weight, array in zip(weights, arrays):
            weight.data = self.library.tensor(array, weight)
        listing = list_model(self.framework, model, *self._tensors(model, arguments))
        yield {"nudged": listing.to_json()}

    def _nearest_run(
        self, graph: Graph, inputs: list[np.ndarray], eager: list[np.ndarray]
    ) -> tuple[float, Feed, list[np.ndarray]]:
        """An exporter may sort the inputs, and drop those that are not used."""
        names = graph.input_names()
        runs = []
        problems: list[Exception] = []
        for order in islice(permutations(inputs, len(names)), MAX_ORDERS):
            feed = dict(zip(names, order))
            try:
                outputs = graph.run_plain(feed)
            except Exception as error:
                problems.append(RuntimeError(f"the model runs, but the graph fails: {error}"))
                continue
            if (found := _error(outputs, eager)) is None:
                problems.append(
                    LookupError("no output of the graph can be paired with the model's")
                )
                continue
            runs.append((found, feed, outputs))
            if found <= EXPORT_LIMIT:
                break
        if not runs:
            raise next(iter(problems), LookupError("the graph takes more inputs than the model"))
        return min(runs, key=lambda run: run[0])

    def _listings(
        self, model: Any, arguments: Any, graph: Graph, feed: Feed, served: dict[int, np.ndarray]
    ) -> Iterator[dict[str, Any]]:
        listing = list_model(self.framework, model, *self._tensors(model, arguments))
        yield {"model": listing.to_json()}
        yield from ({"graph": one.to_json()} for one in graph.listings(feed, served))

    def _loaded(self, _: Any, graph: Any, /, *args: Any, **kwargs: Any) -> None:
        self._stems.set(graph, _stem(next(iter((*args, *kwargs.values())))))

    def _traced(self, _: Any, graph: Any, /, *args: Any, **kwargs: Any) -> None:
        is_model = isinstance(next(iter(args), None), self.framework.layer_class)
        if is_model and self._exports and not self._exports[-1].stem:
            stem = self._stems.set(graph, f"traced {id(graph)}")
            self._exports[-1].stem = stem

    def _lowered(self, config: Any) -> None:
        self._stems.set(config, "rounded")

    def _file_of(self, config: Any) -> str:
        is_rounded = any(getattr(config, name, bool)() for name in ROUNDS_OTHERWISE)
        return "rounded" if is_rounded else self._stems.get(config) or _stem(config.prog_file())

    def _made(self, stem: str, predictor: Any, *args: Any) -> None:
        self._stems.set(predictor, stem)

    def before_step(self, optimiser: Any, step: Any) -> None:
        """A traced module shares the weights that now move."""
        self._exports = [one for one in self._exports if not one.stem.startswith("traced")]

    def before_call(self, layer: Any, place: Place, inputs: Any) -> None:
        is_graph = self._exports and self._stems.get(layer)
        self._inputs = [one.copy() for one in _arrays(inputs)] if is_graph else []

    def after_call(self, layer: Any, place: Place, output: Any) -> None:
        stem = self._stems.get(layer)
        if self._inputs and any(one.stem == stem for one in self._exports):
            feed = {str(at): one for at, one in enumerate(self._inputs)}
            self._compare(layer, f"the graph of {place.model.name}", feed, lambda: output)

    def _engine_ran(self, engine: Any, name: str, inputs: Any, outputs: Callable[[], Any]) -> None:
        def compare() -> None:
            fed = inputs()
            if hasattr(engine, "get_inputs"):  # in the order of the graph, which is the model's
                fed = {one.name: fed[one.name] for one in engine.get_inputs() if one.name in fed}
            self._compare(engine, name, {key: as_array(one) for key, one in fed.items()}, outputs)

        if self._exports:
            NOTEBOOK.attempt(self.topic, compare)

    def _compare(self, engine: Any, name: str, feed: Feed, outputs: Callable[[], Any]) -> None:
        checked = self._shapes.get(engine) or self._shapes.set(engine, [])
        shapes = [one.shape for one in feed.values()]
        if len(checked) >= (FIRST_RUNS if shapes in checked else MAX_RUNS):
            return
        checked.append(shapes)
        path = getattr(engine, "_model_path", None)
        stem = self._stems.get(engine) or _stem(path)
        own = [one for one in self._exports if one.stem == stem]
        ours = _arrays(outputs())
        runs = []
        for export in own or self._exports:
            eager = self._eager(export.model, list(feed.values()))
            other_shapes = _other_shapes(ours, eager)
            if (own or not other_shapes) and (error := _error(ours, eager)) is not None:
                runs.append((error, other_shapes, export))
        if not runs:
            return
        error, other_shapes, export = min(runs, key=lambda run: run[0])
        is_unnamed = [one.stem for one in self._exports] == [""]  # it was saved afterwards
        seen = ExportRun(engine=name, model=type(export.model).__name__, error=error)
        seen.shapes = other_shapes
        seen.is_exact = (bool(own) or is_unnamed) and self._is_on_cpu(engine, export.model)
        with suppress(OSError):  # the file has gone since it was loaded
            seen.is_exact = seen.is_exact and not (seen.fails and _is_rounded(engine))
        NOTEBOOK.write(seen)
        if seen.fails and not self._has_located:
            self._has_located = True
            seen.listings = aside(lambda: self._locate(export, engine, feed, outputs()))
            NOTEBOOK.write(seen)

    def _is_on_cpu(self, engine: Any, model: Any) -> bool:
        providers: list[str] = getattr(engine, "get_providers", list)()
        is_local = set(providers) <= {"CPUExecutionProvider", "AzureExecutionProvider"}
        return is_local and all(map(self.framework.on_host, model.parameters()))

    def _locate(
        self, export: _Export, engine: Any, feed: Feed, outputs: Any
    ) -> Iterator[dict[str, Any]]:
        arguments: Any = list(feed.values()), {}
        if not isinstance(engine, self.framework.layer_class):
            graph, served = served_by(engine, outputs)
        elif export.file:  # paddle.jit.load has read it
            graph = _graph_in(export.file)
            feed = dict(zip(graph.input_names(), feed.values()))
            served = dict(enumerate(_arrays(outputs)))
        else:
            raise NotImplementedError("only ONNX Runtime and Paddle Inference show their nodes")
        return self._listings(export.model, arguments, graph, feed, served)

    def _tensors(self, model: Any, arguments: Any) -> Any:
        beside = next(iter(model.parameters()))
        return made_up.mapped(arguments, lambda array: self.library.tensor(array, beside))

    def _called(self, model: Any, arguments: Any) -> list[np.ndarray]:
        with self.library.leaving_no_mark():
            args, kwargs = self._tensors(model, arguments)
            state = self.library.random_state()
            output = self.calls.unwatched(model, *args, **kwargs)
            if state != self.library.random_state():
                raise ArithmeticError("the model draws random numbers")
            return _arrays(output)

    def _eager(self, model: Any, inputs: list[np.ndarray]) -> list[np.ndarray]:
        """Nothing if the model does not take the engine's inputs as they are."""
        try:
            return self._called(model, (inputs, {}))
        except Exception:
            return []
