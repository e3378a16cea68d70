"""Ways to run the model, behind one interface. An engine is one class and one row of ENGINES."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from rscan import runtime

if TYPE_CHECKING:
    from rscan.engines.base import Engine


class EngineEntry(NamedTuple):
    code: str  # imported only when it is chosen, as its framework takes seconds to load
    framework: str


ENGINES = {
    "eager": EngineEntry("rscan.engines.eager:EagerEngine", "paddle"),
    "paddle": EngineEntry("rscan.engines.inference:InferenceEngine", "paddle"),
    "onnx": EngineEntry("rscan.engines.onnx:OnnxEngine", "onnxruntime"),
    "reference": EngineEntry("rscan.reference.engine:ReferenceEngine", "torch"),
}


def engine_class(name: str) -> "type[Engine]":
    entry = ENGINES[name]
    runtime.require(entry.framework)
    found: type[Engine] = pkgutil.resolve_name(entry.code)
    return found


def fastest_engine(gpu: bool | None, exports: bool = True) -> str:
    """Without `exports`, none that would export the model anew on every call."""
    if gpu or (gpu is None and runtime.version_of("paddlepaddle-gpu")):
        return "eager"
    if not runtime.installed("paddle") and runtime.installed("torch"):
        return "reference"
    if all(map(runtime.installed, ("onnxruntime", "paddle2onnx"))):
        return "onnx"
    return "paddle" if exports else "eager"
