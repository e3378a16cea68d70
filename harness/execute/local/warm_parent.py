"""A script: import some libraries once, then fork a step for each request on the standard input.

Its first argument is the view in which it imports, if its steps are isolated.
A request carries two descriptors: a socket for answers, and the log.
The answers are the step's process id and then how it ended, or nothing if it must start cold.
"""

import ctypes
import fcntl
import gc
import json
import os
import re
import runpy
import signal
import socket
import stat
import sys
import types
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

Request = dict[str, Any]

OWN_PACKAGES = ("harness", "rscan", "tipc_common")
HARNESS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
ISOLATION = "_tipc_isolation"  # not `harness.isolation`, as the step may have its own `harness`
NO_PATH = "/dev/null/step"  # holds the place of the step's own folder in sys.path
PR_SET_CHILD_SUBREAPER = 36
_INSTALLED = re.compile(r"/(site|dist)-packages/|/_sysconfigdata")


def _sandbox(view: str) -> Any:
    if ISOLATION not in sys.modules:
        spec: Any = PathFinder.find_spec("isolation", [HARNESS])
        spec.name = ISOLATION
        sys.modules[ISOLATION] = module_from_spec(spec)
    sandbox = import_module(f"{ISOLATION}.wrapper").sandbox_of(view)
    sandbox.prepare()
    return sandbox


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _origin(name: str, path: list[str]) -> str | None:
    spec = PathFinder.find_spec(name, path)
    return spec.origin if spec else None


class _LibrariesOnly:
    """Finds nothing, and notes what is looked for. A project's own modules are never preloaded:
    they often seed, read the step's variables or make scratch folders as they are imported."""

    def __init__(self) -> None:
        self.names = {name for name in sys.modules if "." not in name} - {"__main__"}

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if path is None:
            self.names.add(name)
            origin = _origin(name, sys.path)
            is_own = name in OWN_PACKAGES and (origin or "").startswith(
                os.path.join(os.path.dirname(HARNESS), name, "")
            )
            is_library = name in sys.stdlib_module_names or is_own
            if origin and not is_library and not _INSTALLED.search(origin):
                raise SystemExit(f"{name} is no installed library")

    def state(self, first_path: str) -> dict[str, object]:
        """Where a program with this first search path would find each, and the files' state."""
        path = [os.path.abspath(first_path) if entry == NO_PATH else entry for entry in sys.path]
        modules = ((name, getattr(module, "__dict__", {})) for name, module in sys.modules.items())
        stamps = {name: _stamp(own["__file__"]) for name, own in modules if own.get("__file__")}
        return {"": [_origin(name, path) for name in sorted(self.names)], **stamps}


def _made_current(then: dict[str, object], now: dict[str, object]) -> bool:
    """If only our own modules have changed, as for a mutant, the step imports those anew."""
    changed = {name for name in then.keys() | now.keys() if then.get(name) != now.get(name)}
    if any(name.partition(".")[0] not in OWN_PACKAGES for name in changed):
        return False
    for name in list(sys.modules) if changed else ():
        if name.partition(".")[0] in OWN_PACKAGES:
            del sys.modules[name]
    return True


def _has_threads() -> bool:
    """After a first fork, at which libraries that can, such as OpenBLAS, end theirs."""
    if not (child := os.fork()):
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) > 1


def _writes_to_a_file() -> bool:
    """One that was opened in the parent's sandbox lies outside the step's."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            is_file = descriptor > 2 and stat.S_ISREG(os.fstat(descriptor).st_mode)
            if is_file and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY:
                return True
    return False


def _reseed() -> None:
    """Cold, each unseeded program draws its own numbers. `random` sees to that by itself."""
    seeders = {"numpy.random": "seed", "paddle": "seed", "torch": "manual_seed"}
    for name in seeders.keys() & sys.modules.keys():
        getattr(sys.modules[name], seeders[name])(int.from_bytes(os.urandom(4), "big"))


def _sessions_of_orphans() -> list[int]:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return []
    import psutil

    return [os.getsid(child.pid) for child in psutil.Process().children()]


def _tell_ending(step: int, answers: socket.socket, sandbox: Any, log: int) -> None:
    while (ended := os.wait4(-1, 0))[0] != step:
        pass
    status = ended[1]
    if sandbox:
        try:
            sandbox.collect()
        except OSError as error:
            os.write(log, f"cannot keep what the step wrote: {error}\n".encode())
            status = status or 1 << 8
    words = status, ended[2].ru_maxrss, *_sessions_of_orphans()
    answers.sendall(" ".join(map(str, words)).encode() + b"\n")


def _fork_step(answers: socket.socket, log: int, view: str, is_current: Callable[[], bool]) -> None:
    """Returns in the step's process. The one between stays to tell how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # A fork's environment, as others see it, lacks the step's mark, so its orphans come here.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    sandbox = _sandbox(view) if view else None
    heard, started = os.pipe()
    if step := os.fork():
        try:
            os.close(started)
            if os.read(heard, 1):
                answers.sendall(f"{step}\n".encode())
                _tell_ending(step, answers, sandbox, log)
            elif sandbox:
                sandbox.discard()
        finally:
            os._exit(0)
    answers.close()
    os.setsid()
    if sandbox:
        sandbox.enter(())
    if not is_current():
        os._exit(0)
    os.write(started, b".")
    os.close(started)
    os.close(heard)


def serve(view: str, modules: list[str]) -> Request:
    """Returns only in a step's process."""
    requests = socket.socket(fileno=os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.path[0] = NO_PATH
    sandbox = _sandbox(view) if view else None
    imports = _LibrariesOnly()
    with sandbox.visit() if sandbox else nullcontext():
        sys.meta_path.insert(0, imports)
        for name in modules:
            import_module(name)
        sys.meta_path.remove(imports)
        if _has_threads() or (sandbox and _writes_to_a_file()):
            sys.exit("the steps cannot share this process")
        state = imports.state(NO_PATH)
    if sandbox:
        sandbox.collect()
    printed = os.pread(1, os.fstat(1).st_size, 0)
    gc.freeze()  # a step's collector would otherwise copy every page, above all as it exits
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if not os.fork():
            requests.close()
            answers = socket.socket(fileno=descriptors[0])
            with answers.makefile() as stream:
                request: Request = json.loads(stream.readline())

            def is_current(first_path: str = request["first_path"]) -> bool:
                return _made_current(state, imports.state(first_path))

            _fork_step(answers, descriptors[1], request.get("view", ""), is_current)
            for stream_number in (1, 2):
                os.dup2(descriptors[1], stream_number)
            os.close(descriptors[1])
            os.write(1, printed)
            return request
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def run(request: Request) -> None:
    """As `python ARGUMENTS` does."""
    os.environ.update(request["env"])
    _reseed()
    program, *rest = request["arguments"]
    sys.orig_argv = [sys.executable, program, *rest]
    sys.path[sys.path.index(NO_PATH)] = request["first_path"]
    sys.modules["_tipc_probe.watch"].start()
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if "__mp_main__" in sys.modules:  # multiprocessing's other name for it
        sys.modules["__mp_main__"] = main
    if program == "-m":
        sys.argv = [program, *rest[1:]]
        vars(runpy)["_run_module_as_main"](rest[0])
    elif program == "-c":
        sys.argv = [program, *rest[1:]]
        exec(compile(rest[0], "<string>", "exec"), vars(main))
    else:
        sys.argv = [program, *rest]
        main.__file__ = os.path.abspath(program)
        with open(program, "rb") as script:
            code = compile(script.read(), main.__file__, "exec")
        exec(code, vars(main))


def _hide_own_frames() -> None:
    """From the traceback that Python is about to print."""
    hook = sys.excepthook

    def report(kind: Any, error: BaseException, frames: types.TracebackType | None) -> None:
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = report


if __name__ == "__main__":
    this_module = sys.modules[__name__]  # keeps it alive once the step has taken its name
    step_request = serve(sys.argv[1], sys.argv[2:])
    try:
        run(step_request)
    finally:
        _hide_own_frames()
