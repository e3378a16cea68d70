"""A script: import some libraries once, then fork a step for each request on the standard input.

It imports nothing of ours. A request carries two descriptors: a socket for answers, and the log.
The answers are the step's process id and then how it ended, or nothing if it must start cold.
"""

import ctypes
import gc
import json
import os
import re
import runpy
import signal
import socket
import sys
import types
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any

Request = dict[str, Any]

OWN_PACKAGES = ("harness", "rscan", "tipc_common")
NO_PATH = "/dev/null/step"  # holds the place of the step's own folder in sys.path
PR_SET_CHILD_SUBREAPER = 36
_INSTALLED = re.compile(r"/(site|dist)-packages/|/_sysconfigdata")


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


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
            is_library = name in sys.stdlib_module_names or name in OWN_PACKAGES
            if origin and not is_library and not _INSTALLED.search(origin):
                raise SystemExit(f"{name} is no installed library")

    def state(self, first_path: str) -> object:
        """Where a program with this first search path would find each, and the files' state."""
        path = [os.path.abspath(first_path) if entry == NO_PATH else entry for entry in sys.path]
        files = (getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.values())
        origins = [_origin(name, path) for name in sorted(self.names)]
        return origins, [_stamp(file) for file in files if file]


def _has_threads() -> bool:
    """After a first fork, at which libraries that can, such as OpenBLAS, end theirs."""
    if not (child := os.fork()):
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) > 1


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


def _fork_step(answers: socket.socket) -> None:
    """Returns in the step's process. The one between stays to tell how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # A fork's environment, as others see it, lacks the step's mark, so its orphans come here.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if step := os.fork():
        try:
            while (ended := os.wait4(-1, 0))[0] != step:
                pass
            words = ended[1], ended[2].ru_maxrss, *_sessions_of_orphans()
            answers.sendall(" ".join(map(str, words)).encode() + b"\n")
        finally:
            os._exit(0)
    os.setsid()
    answers.sendall(f"{os.getpid()}\n".encode())
    answers.close()


def serve(modules: list[str]) -> Request:
    """Returns only in a step's process."""
    requests = socket.socket(fileno=os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.path[0] = NO_PATH
    imports = _LibrariesOnly()
    sys.meta_path.insert(0, imports)
    for name in modules:
        import_module(name)
    sys.meta_path.remove(imports)
    if _has_threads():
        sys.exit("a thread does not survive a fork")
    printed = os.pread(1, os.fstat(1).st_size, 0)
    state = imports.state(NO_PATH)
    gc.freeze()  # a step's collector would otherwise copy every page, above all as it exits
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if not os.fork():
            requests.close()
            answers = socket.socket(fileno=descriptors[0])
            with answers.makefile() as stream:
                request: Request = json.loads(stream.readline())
            if imports.state(request["first_path"]) != state:
                os._exit(0)
            _fork_step(answers)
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
    step_request = serve(sys.argv[1:])
    try:
        run(step_request)
    finally:
        _hide_own_frames()
