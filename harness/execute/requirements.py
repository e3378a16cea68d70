"""Whether a step's interpreter has the modules that it needs, and can use a GPU."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness.execute.base import Obstacle
from harness.execute.command import search_path
from harness.plan.model import LAUNCHER, OWN_INTERPRETER, Step

GPU_PROBE = Path(__file__).resolve().parents[1] / "probe/gpu.py"
GPU_BUILDS = {
    "paddle": "install paddlepaddle-gpu in its place (with nox, add `-- --device gpu`)",
    "torch": "install a CUDA build of torch",
    "onnxruntime": "install onnxruntime-gpu in its place",
}
MAX_SCRIPT_BYTES = 1 << 20
_FIND_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_IMPORT = re.compile(r"(?m)(?:^|;)\s*(?:from\s+(\w+)[\w.]*\s+import|import\s+([\w., ]+))")


def _imports(step: Step) -> tuple[str, ...]:
    """The top-level modules that its program, script or `-c` code imports."""
    words = [word for word in step.argv if not word.startswith("-")]
    first = shutil.which(words[0], path=search_path()) if words else None
    scripts = [step.cwd / word for word in words if word.endswith(".py")]
    texts = list(words)
    for path in [Path(first), *scripts] if first else scripts:
        with suppress(OSError), path.open("rb") as file:
            if path.suffix == ".py" or file.read(2) == b"#!":
                texts.append(file.read(MAX_SCRIPT_BYTES).decode(errors="replace"))
    listed = (single or several for text in texts for single, several in _IMPORT.findall(text))
    modules = {re.split(r"[. ]", name.strip())[0] for names in listed for name in names.split(",")}
    if "-m" in step.argv[:-1] and step.argv[1:3] != LAUNCHER:
        modules.add(step.argv[step.argv.index("-m") + 1].partition(".")[0])
    return tuple(sorted(modules))


class Requirements:
    """Asks each interpreter each question once."""

    def __init__(self, python: str | None) -> None:
        self.python = python
        self._modules: dict[tuple[str | None, str], bool] = {}
        self._frameworks: dict[tuple[str | None, ...], dict[str, bool]] = {}

    def _interpreter(self, step: Step) -> str | None:
        """None for the harness's own."""
        program = step.argv[0]
        named = "/" in program and OWN_INTERPRETER.fullmatch(Path(program).name)
        return str(step.cwd / program) if named else self.python

    def _has_module(self, python: str | None, name: str) -> bool:
        if (python, name) not in self._modules:
            found = False
            with suppress(OSError):
                if python is None:
                    found = importlib.util.find_spec(name) is not None
                else:
                    found = not subprocess.call([python, "-c", _FIND_MODULE, name])
            self._modules[python, name] = found
        return self._modules[python, name]

    def _can_use_gpu(self, python: str | None, modules: tuple[str, ...]) -> dict[str, bool]:
        """For each installed framework that these modules are, or depend on."""
        if (key := (python, *modules)) not in self._frameworks:
            self._frameworks[key] = {}
            # If the question fails, the step runs and shows the cause itself.
            with suppress(OSError, ValueError, IndexError, subprocess.SubprocessError):
                command = [python or sys.executable, str(GPU_PROBE), *modules]
                answer = subprocess.run(command, capture_output=True, check=True, timeout=300)
                self._frameworks[key] = json.loads(answer.stdout.splitlines()[-1])
        return self._frameworks[key]

    def obstacle(self, step: Step) -> Obstacle | None:
        python = self._interpreter(step)
        required = [module.partition(".")[0] for module in step.requires]
        for module in required:
            if not self._has_module(python, module):
                return Obstacle("module", f"{module} is not installed")
        if not step.gpus:
            return None
        declared = tuple(name for name in required if name in GPU_BUILDS)
        able = self._can_use_gpu(python, declared or _imports(step))
        unable = [name for name in GPU_BUILDS if able.get(name) is False]
        if unable and (declared or len(unable) == len(able)):
            name = unable[0]
            return Obstacle("gpu", f"there is a card, but {name} cannot use it: {GPU_BUILDS[name]}")
        return None
