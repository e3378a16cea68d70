"""A script: import some modules once, then fork a step for each request on the standard input.

It imports nothing of ours. A request carries two descriptors: a socket for answers, and the log.
The answers are the step's process id and then its status, or nothing if it must start cold.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
import types
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any

Request = dict[str, Any]


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


def _imported_state(first_path: str) -> object:
    """Where a program with this first search path would find each module, and its file's state."""
    path = [os.path.abspath(first_path), *sys.path[1:]]
    modules = dict(sys.modules)
    specs = (PathFinder.find_spec(name, path) for name in modules if "." not in name)
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules.values())
    return [spec and spec.origin for spec in specs], [_stamp(file) for file in files if file]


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


def _fork_step(answers: socket.socket) -> None:
    """Returns in the step's process. The one between stays to tell how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if step := os.fork():
        try:
            _, status, usage = os.wait4(step, 0)
            answers.sendall(f"{status} {usage.ru_maxrss}\n".encode())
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
    sys.path[0] = os.getcwd()
    for name in modules:
        import_module(name)
    if _has_threads():
        sys.exit("a thread does not survive a fork")
    printed = os.pread(1, os.fstat(1).st_size, 0)
    state = _imported_state(sys.path[0])
    gc.freeze()  # a step's collector would otherwise copy every page, above all as it exits
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if not os.fork():
            requests.close()
            answers = socket.socket(fileno=descriptors[0])
            with answers.makefile() as stream:
                request: Request = json.loads(stream.readline())
            if _imported_state(request["first_path"]) != state:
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
    sys.path[0] = request["first_path"]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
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
