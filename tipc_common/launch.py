"""The installed commands. A project may have its own `harness` package, first on PYTHONPATH."""

import atexit
import gc
import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path


def _run(package: str) -> int:
    """With the packages that lie beside this one."""
    for name in dict.fromkeys(("harness", package)):
        spec = importlib.machinery.PathFinder.find_spec(name, [str(Path(__file__).parents[1])])
        if spec and spec.loader and name not in sys.modules:
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
    code: int = importlib.import_module(f"{package}.cli").main()
    return code


def harness() -> int:
    # Imports and traces make millions of objects and little garbage, and an exit needs no sweep.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    return _run("harness")


def rscan() -> int:
    return _run("rscan")
