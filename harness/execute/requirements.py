"""Whether a step's interpreter has the modules that it needs, and can use a GPU."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from harness.execute.base import Obstacle
from harness.execute.command import inherited_variables, search_path
from harness.plan.model import LAUNCHER, OWN_INTERPRETER, Step
from harness.probe import gpu

MAX_SCRIPT_BYTES = 1 << 20
PATIENCE_S = 300
_FIND_MODULES = """
import importlib.util, sys
print("missing:", *(name for name in sys.argv[1:] if not importlib.util.find_spec(name)))
"""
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


class _Python(NamedTuple):
    """An interpreter, with what a step changes of its surroundings."""

    program: str
    cwd: Path
    variables: frozenset[tuple[str, str]]


class Requirements:
    """Asks each interpreter each question once, in the step's folder and with its `env`."""

    def __init__(self, python: str | None, at_the_card: bool = True) -> None:
        self.at_the_card = at_the_card  # a login node can tell only what a framework was built for
        self.python = python or sys.executable
        self._answers: dict[tuple[_Python, tuple[str, ...]], CompletedProcess[bytes] | None] = {}

    def _interpreter(self, step: Step) -> _Python:
        program = step.argv[0]
        named = "/" in program and OWN_INTERPRETER.fullmatch(Path(program).name)
        # The executor chooses the cards, whatever the step says.
        variables = frozenset(
            pair for pair in step.env.items() if pair[0] != "CUDA_VISIBLE_DEVICES"
        )
        return _Python(str(step.cwd / program) if named else self.python, step.cwd, variables)

    def _ask(self, step: Step, python: _Python, *words: str) -> CompletedProcess[bytes] | None:
        """None if it does not start, or does not end."""
        if (python, words) not in self._answers:
            answer = None
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                answer = subprocess.run(
                    [python.program, "-B", *words],
                    cwd=python.cwd if python.cwd.is_dir() else None,
                    env=inherited_variables(step) | dict(python.variables),
                    capture_output=True,
                    timeout=PATIENCE_S,
                    check=False,
                )
            self._answers[python, words] = answer
        return self._answers[python, words]

    def missing_modules(self, step: Step, names: Sequence[str]) -> list[str]:
        python = self._interpreter(step)
        searched = frozenset(pair for pair in python.variables if pair[0].startswith("PYTHON"))
        if not names or (python.program == sys.executable and not searched):
            return [name for name in names if importlib.util.find_spec(name) is None]
        answer = self._ask(step, python._replace(variables=searched), "-c", _FIND_MODULES, *names)
        if answer is None or answer.returncode:
            return list(names)
        return answer.stdout.decode(errors="replace").rpartition("missing:")[2].split()

    def _gpu_problems(self, step: Step, words: Sequence[str]) -> dict[str, str]:
        """For each installed framework that these modules are, or depend on; empty if it works."""
        answer = self._ask(step, self._interpreter(step), gpu.__file__, *words)
        printed = answer.stdout.splitlines() if answer else []
        # If the framework cannot even be imported, the step runs and shows the cause itself.
        with suppress(ValueError, IndexError):
            return dict(json.loads([line for line in printed if line.startswith(b'{"')][-1]))
        return {}

    def obstacle(self, step: Step) -> Obstacle | None:
        required = [module.partition(".")[0] for module in step.requires]
        for module in self.missing_modules(step, required):
            return Obstacle("module", f"{module} is not installed")
        if not step.gpus:
            return None
        declared = tuple(name for name in required if name in gpu.TRIALS)
        options = [] if self.at_the_card else [gpu.BUILD_ONLY]
        if _USES_TENSORRT.search(" ".join(step.argv)):
            options.append(gpu.TENSORRT)
        problems = self._gpu_problems(step, (*(declared or _imports(step)), *options))
        unable = [name for name, problem in problems.items() if problem]
        if unable and (declared or len(unable) == len(problems)):
            name = unable[0]
            return Obstacle("gpu", f"there is a card, but {name} cannot use it: {problems[name]}")
        return None
