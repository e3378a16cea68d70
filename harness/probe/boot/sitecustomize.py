"""Python runs this at start-up, as the harness puts its folder first on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys


def _load_probe(folder: str) -> None:
    """Under a name of its own, so that it neither needs nor shadows a package named harness."""
    path = os.path.join(folder, "__init__.py")
    spec = importlib.util.spec_from_file_location("_tipc_probe", path)
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("_tipc_probe.watch").start()


def _run_the_hidden_one() -> None:
    spec = importlib.machinery.PathFinder.find_spec(__name__)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_HERE = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _HERE]
_load_probe(os.path.dirname(_HERE))
_run_the_hidden_one()
