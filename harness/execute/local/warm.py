"""Starting a step by a fork of a process that has already imported its `preload` libraries."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from harness import probe
from harness.execute.local.family import POLL_S
from harness.execute.local.process import Child, Ended, Launch, start_cold
from harness.plan.model import Step

PARENT = Path(__file__).with_name("warm_parent.py")
LOST = (signal.SIGKILL, 0)  # the answer of a process that was killed before it gave one
# The probe and coverage.py must see the imports happen.
COLD_VARIABLES = {probe.WATCH_VARIABLE, probe.VARIANT_VARIABLE, probe.COVERAGE_VARIABLE}


def _python_arguments(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> list[str]:
    """The words for the harness's own interpreter; none if it is another program, or has flags."""
    if argv[0] == sys.executable and argv[1:]:
        plain = argv[2:] if argv[1] in ("-m", "-c") else (cwd / argv[1]).is_file()
        return list(argv[1:]) if plain else []
    if os.sep not in argv[0] and (script := shutil.which(argv[0], path=env["PATH"])):
        with suppress(OSError), Path(script).open("rb") as file:
            named = Path(os.fsdecode(file.readline(4096)).removeprefix("#!").strip())
            if named.parent == Path(sys.executable).parent and named.samefile(sys.executable):
                return [script, *argv[1:]]
    return []


def _first_path(program: str, cwd: Path) -> str:
    return {"-m": str(cwd.resolve()), "-c": ""}.get(program, str((cwd / program).resolve().parent))


class _Parent:
    def __init__(self, step: Step, env: Mapping[str, str]) -> None:
        self.requests, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as printed:
            self.process = subprocess.Popen(
                [sys.executable, str(PARENT), *step.preload],
                env=env,
                cwd=step.cwd,
                stdin=theirs.fileno(),
                stdout=printed,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def fork(self, request: object, log: int, give_up: Callable[[], object]) -> Child | None:
        ours, theirs = socket.socketpair()
        answers = ours.makefile("rb", buffering=0)
        with ours, suppress(OSError, ValueError):
            with theirs:
                socket.send_fds(self.requests, [b"."], [theirs.fileno(), log])
            ours.sendall(f"{json.dumps(request)}\n".encode())
            waiting = select.poll()
            waiting.register(answers, select.POLLIN)
            while not waiting.poll(1000 * POLL_S):
                if give_up():
                    self.process.kill()

            def poll() -> Ended | None:
                if not waiting.poll(1000 * POLL_S):
                    return None
                with answers:
                    status, peak, *sessions = map(int, answers.readline().split() or LOST)
                return Ended(status, peak, sessions)

            return Child(int(answers.readline()), poll)
        answers.close()
        return None

    def end(self) -> None:
        self.requests.close()
        self.process.kill()
        self.process.wait()


class WarmStarts:
    """A parent for each environment, as libraries read their settings when they are imported.

    Parents last for one run. Whatever one cannot do, such as import a module, a cold start shows.
    """

    def __init__(self) -> None:
        self._parents: dict[object, _Parent] = {}
        self._lock = Lock()

    def start(self, launch: Launch) -> Child:
        step = launch.step
        able = step.preload and not step.gpus and COLD_VARIABLES.isdisjoint(launch.env)
        if not (able and (arguments := _python_arguments(launch.argv, launch.env, step.cwd))):
            return start_cold(launch)
        key = step.preload, step.cwd, frozenset(launch.env.items())
        with self._lock:
            if key not in self._parents:
                self._parents[key] = _Parent(step, launch.env)
        first_path = _first_path(arguments[0], step.cwd)
        request = {"arguments": arguments, "first_path": first_path, "env": launch.own_env}
        return self._parents[key].fork(request, launch.log, launch.problem) or start_cold(launch)

    def end(self) -> None:
        for parent in self._parents.values():
            parent.end()
