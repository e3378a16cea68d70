"""Watching a program that knows nothing of us: each framework is hooked as it is imported."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Callable

from .. import COVERAGE_VARIABLE, PROGRAMS_VARIABLE, VARIANT_VARIABLE, WATCH_VARIABLE
from . import seeds

# The function, as module:name below this package, that is given each of these modules.
HOOKS = {
    "torch": "for_torch:watch",
    "torch.onnx": "for_torch:watch_export",
    "torch.export": "for_torch:watch_export",
    "paddle": "for_paddle:watch",
    "onnxruntime": "engines:watch_onnx_runtime",
}
SLOW_IMPORT = "torch._dynamo"  # which every optimiser brings


def _without_collecting(execute: Callable[[Any], None], module: Any) -> None:
    """A framework's import makes no garbage, yet spends a fifth of its time looking for it."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        execute(module)
    finally:
        if was_collecting:
            gc.enable()


class _AfterImport:
    """Finds no module itself, and calls a function once the usual loader has run one."""

    def __init__(self) -> None:
        self.actions: dict[str, list[Callable[[Any], None]]] = {}

    def add(self, name: str, action: Callable[[Any], None]) -> None:
        if name in sys.modules:
            action(sys.modules[name])
        else:
            self.actions.setdefault(name, []).append(action)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if name not in self.actions:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (f.find_spec(name, path, target) for f in others if hasattr(f, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_then_act(module: Any) -> None:
            _without_collecting(execute, module)
            for action in self.actions.pop(module.__name__, ()):
                action(module)

        spec.loader.exec_module = execute_then_act
        return spec


def _harmless(action: Callable[[Any], None]) -> Callable[[Any], None]:
    def act(module: Any) -> None:
        try:
            action(module)
        except Exception as error:  # the program goes on, and its step fails for want of a trace
            print(f"WARNING: the probe cannot watch {module.__name__}: {error!r}", file=sys.stderr)

    return act


def _hook(code: str) -> Callable[[Any], None]:
    module, _, name = code.partition(":")
    return lambda framework: getattr(import_module(f"{__name__}.{module}"), name)(framework)


def _measure_coverage(init_file: str) -> None:
    """With the harness's own copy of coverage.py, which this environment need not have."""
    import importlib.util

    spec: Any = importlib.util.spec_from_file_location("coverage", init_file)
    if "coverage" not in sys.modules:
        sys.modules["coverage"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["coverage"])
    sys.modules["coverage"].process_startup()


def start() -> None:
    if os.environ.get(COVERAGE_VARIABLE):
        _measure_coverage(os.environ[COVERAGE_VARIABLE])
    if not (os.environ.get(WATCH_VARIABLE) or os.environ.get(VARIANT_VARIABLE)):
        return
    if os.environ.pop(PROGRAMS_VARIABLE, ""):  # what this program starts is its own concern
        _harmless(lambda module: module.note_program())(import_module(f"{__name__}.program"))
    hooks = _AfterImport()
    sys.meta_path.insert(0, hooks)
    if os.environ.get(WATCH_VARIABLE):
        seeds.find_lineage()
        for name, seed in seeds.SEEDERS.items():
            hooks.add(name, _harmless(seed))
    for name, code in HOOKS.items():
        hooks.add(name, _harmless(_hook(code)))
    hooks.add(SLOW_IMPORT, lambda _: None)
