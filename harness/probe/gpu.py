"""A script: for each framework that the named modules are or depend on, can it use a GPU here?"""

from __future__ import annotations

import importlib
import importlib.util
import json
import re
import sys
import zlib  # noqa: F401  Paddle 2.6 crashes if its own copy of zlib loads first.
from contextlib import suppress
from importlib import metadata
from typing import Any, Callable

USES_GPU: dict[str, Callable[[Any], object]] = {
    "paddle": lambda paddle: paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count(),
    "torch": lambda torch: torch.cuda.is_available(),
    "onnxruntime": lambda runtime: "CUDAExecutionProvider" in runtime.get_available_providers(),
}


def frameworks_of(modules: list[str]) -> set[str]:
    if direct := USES_GPU.keys() & modules:
        return direct
    required = []
    for module in modules:
        with suppress(metadata.PackageNotFoundError, ValueError):
            required += metadata.requires(module) or []
    return {name for name in USES_GPU if any(re.match(rf"{name}(paddle)?\b", r) for r in required)}


if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not shadow any that a framework imports
    installed = filter(importlib.util.find_spec, frameworks_of(sys.argv[1:]))
    answer = {name: bool(USES_GPU[name](importlib.import_module(name))) for name in installed}
    print("\n" + json.dumps(answer))
