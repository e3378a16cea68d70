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
from harness.probe import gpu

MAX_SCRIPT_BYTES = 1 << 20
_FIND_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_USES_TENSORRT = re.compile(r"(?i)use_tensorrt[= ](true|t|1)\b")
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

    def __init__(self, python: str | None, at_the_card: bool = True) -> None:
        self.at_the_card = at_the_card  # a login node can tell only what a framework was built for
        self.python = python
        self._modules: dict[tuple[str | None, str], bool] = {}
        self._frameworks: dict[tuple[str | None, ...], dict[str, str]] = {}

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

    def _gpu_problems(self, python: str | None, words: tuple[str, ...]) -> dict[str, str]:
        """For each installed framework that these modules are, or depend on; empty if it works."""
        if (key := (python, *words)) not in self._frameworks:
            self._frameworks[key] = {}
            # If the framework cannot even be imported, the step runs and shows the cause itself.
            with suppress(OSError, ValueError, IndexError, subprocess.SubprocessError):
                command = [python or sys.executable, gpu.__file__, *words]
                answer = subprocess.run(command, capture_output=True, timeout=300, check=False)
                lines = (line for line in answer.stdout.splitlines() if line.startswith(b'{"'))
                self._frameworks[key] = json.loads(list(lines)[-1])
        return self._frameworks[key]

    def obstacle(self, step: Step) -> Obstacle | None:
        python = self._interpreter(step)
        required = [module.partition(".")[0] for module in step.requires]
        for module in required:
            if not self._has_module(python, module):
                return Obstacle("module", f"{module} is not installed")
        if not step.gpus:
            return None
        declared = tuple(name for name in required if name in gpu.TRIALS)
        options = [] if self.at_the_card else [gpu.BUILD_ONLY]
        if _USES_TENSORRT.search(" ".join(step.argv)):
            options.append(gpu.TENSORRT)
        problems = self._gpu_problems(python, (*(declared or _imports(step)), *options))
        unable = [name for name, problem in problems.items() if problem]
        if unable and (declared or len(unable) == len(problems)):
            name = unable[0]
            return Obstacle("gpu", f"there is a card, but {name} cannot use it: {problems[name]}")
        return None
