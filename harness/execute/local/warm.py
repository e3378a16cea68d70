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
from harness.execute.isolated import BOOT_FOLDER as ISOLATION_HOOK
from harness.execute.local.family import POLL_S
from harness.execute.local.process import NOTES_HOOK, Child, Ended, Launch, start_cold
from harness.isolation import trees
from harness.isolation.sandbox import View
from harness.isolation.wrapper import OVERLAY, unwrapped
from harness.plan.model import Step

PARENT = Path(__file__).with_name("warm_parent.py")
LOST = (signal.SIGKILL, 0)  # the answer of a process that was killed before it gave one
# Only the probe reads these, and it starts after the fork.
PROBE_VARIABLES = (
    *(probe.WATCH_VARIABLE, probe.VARIANT_VARIABLE, probe.NUDGE_VARIABLE),
    *(probe.STEPS_VARIABLE, probe.BATCHES_VARIABLE, probe.LOCATE_VARIABLE),
)


def _shared_variables(env: Mapping[str, str]) -> dict[str, str]:
    """A parent's, with which it serves watched and unwatched steps alike."""
    shared = {name: value for name, value in env.items() if name not in PROBE_VARIABLES}
    shared.setdefault("PYTHONHASHSEED", "0")
    hooks = [NOTES_HOOK, ISOLATION_HOOK, probe.BOOT_FOLDER]
    others = [part for part in env["PYTHONPATH"].split(os.pathsep) if part not in hooks]
    return shared | {"PYTHONPATH": os.pathsep.join(hooks + others)}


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


def _view_for_imports(view: View, substitutes: Path | None, home: Path | None) -> View:
    """A parent imports in a sandbox of its own, as a library may write, or be substituted."""
    name = f".tipc-{os.urandom(6).hex()}"
    layer = (home or Path(view.layer).parent) / name
    scratch = Path(view.scratch)
    return view._replace(
        scratch=str(
            layer / name if scratch.parent == Path(view.layer) else scratch.with_name(name)
        ),
        layer=str(layer),
        over=[str(substitutes)] if substitutes else [],
        writable=[],
        in_place=False,
    )


class _Parent:
    def __init__(self, step: Step, env: Mapping[str, str], view: View | None) -> None:
        self.view = view
        self.requests, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as printed:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    str(PARENT),
                    self.view.packed() if self.view else "",
                    *step.preload,
                ],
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
        for folder in (self.view.scratch, self.view.layer) if self.view else ():
            with suppress(OSError):
                trees.remove(Path(folder))


class WarmStarts:
    """A parent for each environment, as libraries read their settings when they are imported.

    Whatever one cannot do, such as import a module, a cold start shows.
    """

    def __init__(self, home: Path | None = None) -> None:
        """With a folder of their own, parents serve many runs, and see no run's substitutes."""
        self._home = home
        self._parents: dict[object, _Parent] = {}
        self._lock = Lock()

    def start(self, launch: Launch) -> Child:
        step = launch.step
        # coverage.py must see the imports happen.
        able = step.preload and not step.gpus and probe.COVERAGE_VARIABLE not in launch.env
        view, argv = unwrapped(launch.argv)
        arguments = _python_arguments(argv, launch.env, step.cwd) if able else []
        if not arguments or (view and view.method != OVERLAY):
            return start_cold(launch)
        shared = _shared_variables(launch.env)
        substitutes = None if self._home else step.substitutes
        key = step.preload, step.cwd, substitutes, frozenset(shared.items())
        with self._lock:
            # One that imported in isolation also serves the steps that need none.
            parent = self._parents.get((key, True)) or self._parents.get((key, bool(view)))
            if parent and parent.process.poll() == -signal.SIGKILL:  # a step gave up on it
                self._parents.pop((key, bool(parent.view))).end()
                parent = None
            if parent is None:
                own_view = view and _view_for_imports(view, substitutes, self._home)
                parent = self._parents[key, bool(view)] = _Parent(step, shared, own_view)
        first_path = _first_path(arguments[0], step.cwd)
        env = {**launch.env, **launch.own_env}
        request = {"arguments": arguments, "first_path": first_path, "env": env}
        if view and parent.view:  # the step finds what the imports wrote, as it would if cold
            request["view"] = view._replace(over=[parent.view.layer, *view.over]).packed()
        return parent.fork(request, launch.log, launch.problem) or start_cold(launch)

    def end(self) -> None:
        for parent in self._parents.values():
            parent.end()
