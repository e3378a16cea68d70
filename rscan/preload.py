"""For a suite's `preload` key: the slow imports of the commands, under rscan's own settings."""

from importlib import import_module

from rscan import runtime

# Not ONNX Runtime: it starts a thread as it is imported, and no thread survives a fork.
MODULES = {
    "paddle": (
        "rscan.cli.train",
        "rscan.training.trainer",
        "rscan.export.static",
        "rscan.engines.eager",
        "rscan.engines.inference",
    ),
    "cv2": ("rscan.cli.data", "rscan.cli.evaluate", "rscan.cli.export", "rscan.cli.read"),
    "onnx": ("onnx",),
}

if runtime.installed("paddle"):
    runtime.import_paddle()
for needed, names in MODULES.items():
    for name in names if runtime.installed(needed) else ():
        import_module(name)
