"""A graph in ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from . import onnx_file
from .flow import Flow
from .graph import Feed, Graph, IsSound, Outputs, guilty_pass, logged

MAX_BYTES = 1 << 29  # of the values that one run gives back
GROWTH = 16  # of an array over the input, as guessed before any is seen
LEVELS = ("ORT_ENABLE_BASIC", "ORT_ENABLE_EXTENDED", "ORT_ENABLE_LAYOUT", "ORT_ENABLE_ALL")
DATA_FOLDER = "session.model_external_initializers_file_folder_path"
VERBOSE, FATAL = 0, 4


class OnnxGraph(Graph):
    engine = "ONNX Runtime"

    def __init__(self, session: Any) -> None:
        """The session's options are changed, so it must not serve the program again."""
        self.runtime = import_module("onnxruntime")
        self.levels = self.runtime.GraphOptimizationLevel
        self.session = session
        self.options: Any = (
            getattr(session, "_sess_options_initial", None) or self.runtime.SessionOptions()
        )
        self.level = self.options.graph_optimization_level
        self.plain: Any = None  # a session with optimisation off
        self.options.optimized_model_filepath = ""
        self.options.enable_profiling = False
        self.model = session._model_bytes or Path(session._model_path).read_bytes()
        if session._model_path:
            folder = Path(os.fsdecode(session._model_path)).absolute().parent
            self.options.add_session_config_entry(DATA_FOLDER, str(folder))

    @classmethod
    def of_file(cls, path: str) -> OnnxGraph:
        runtime = import_module("onnxruntime")
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        graph = cls(runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"]))
        graph.plain = graph.session
        return graph

    def input_names(self) -> list[str]:
        return [one.name for one in self.session.get_inputs()]

    def output_names(self) -> list[str]:
        return [one.name for one in self.session.get_outputs()]

    def is_rounded(self) -> bool:
        return onnx_file.is_rounded(self.model)

    def _session(
        self, level: Any, model: bytes = b"", without: Sequence[str] = (), severity: int = FATAL
    ) -> Any:
        self.options.graph_optimization_level = level
        self.options.log_severity_level = severity
        disabled = {*without, *(getattr(self.session, "_disabled_optimizers", None) or ())}
        is_plain = level == self.levels.ORT_DISABLE_ALL
        return self.runtime.InferenceSession(
            model or self.model,
            self.options,
            providers=["CPUExecutionProvider"] if is_plain else self.session.get_providers(),
            disabled_optimizers=disabled,
        )

    def run(self, feed: Feed) -> Outputs:
        return list(self._session(self.level).run(None, feed))

    def run_plain(self, feed: Feed) -> Outputs:
        self.plain = self.plain or self._session(self.levels.ORT_DISABLE_ALL)
        return list(self.plain.run(None, feed))

    def follow(self, feed: Feed, flow: Flow) -> list[str]:
        varying = set(feed)
        waiting = []
        for node in onnx_file.nodes(self.model):
            if not varying.isdisjoint(node.inputs):
                varying.update(node.outputs)
                waiting.append(node)
        outputs = self.output_names()
        largest = GROWTH * max(array.nbytes for array in feed.values()) + 1
        while waiting:  # a run keeps all its outputs in memory, so each gets some of the nodes
            count = max(MAX_BYTES // largest, 1)
            now, waiting = waiting[:count], waiting[count:]
            names = [name for node in now for name in node.outputs]
            model = onnx_file.with_outputs(self.model, (n for n in names if n not in outputs))
            found = self._session(self.levels.ORT_DISABLE_ALL, model).run(names, feed)
            arrays = dict(zip(names, found))
            for node in now:
                parents = flow.parents(node.inputs)
                for name in node.outputs:
                    array = _numbers(arrays[name])
                    largest = max(largest, array.nbytes)
                    flow.add(name, array, node.op, parents, node.name)
        return outputs

    def suspects(self, feed: Feed, is_sound: IsSound) -> Iterator[str]:
        provider = self.session.get_providers()[0]
        if provider != "CPUExecutionProvider":
            yield f"{provider}, or its optimisation"
            return
        levels = ((n, getattr(self.levels, n)) for n in LEVELS if hasattr(self.levels, n))
        name, level = next(
            (name, level)
            for name, level in levels
            if level == self.level or not is_sound(self._session(level).run(None, feed))
        )
        yield f"the level {name}"
        passes = logged(
            lambda: self._session(level, severity=VERBOSE), r"GraphTransformer (\S+) modified: 1"
        )
        if guilty := guilty_pass(
            passes, lambda some: is_sound(self._session(level, without=some).run(None, feed))
        ):
            yield f"the pass {guilty}, at the level {name}"


def _numbers(value: Any) -> np.ndarray:
    """A node may also give a sequence of arrays, or text."""
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return np.concatenate([part.reshape(-1) for part in value])
    is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
    return value if is_numeric else np.zeros(1)
