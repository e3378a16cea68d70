"""Notes which files a step's Python opens. Its folder is first on the step's PYTHONPATH.

This runs in the step's own interpreter, so it imports as little as it can.
A note is `KIND STAMP PATH` and a zero byte; `harness.record.file_notes` reads them.
"""

import os
import sys

NOTES_VARIABLE = "TIPC_FILE_NOTES"
READER_VARIABLE = "TIPC_STACK_READER"
PR_SET_PTRACER = 0x59616D61
MAX_NOTES = 20_000  # for each process
_EVENTS = frozenset(("open", "os.listdir", "os.scandir", "os.rename"))
_NO_INPUTS = ("/proc/", "/sys/", "/dev/", os.path.dirname(os.__file__) + os.sep)
_noted: "set[tuple[str, str]]" = set()


def _source_of(path: str) -> str:
    folder, is_compiled, name = path.rpartition("/__pycache__/")
    return f"{folder}/{name.partition('.')[0]}.py" if is_compiled else path


def _note(kind: str, given: "str | bytes | int | None") -> None:
    notes = os.environ.get(NOTES_VARIABLE)
    if not notes or given is None or isinstance(given, int) or len(_noted) > MAX_NOTES:
        return
    path = os.path.join(os.getcwd(), os.fsdecode(given))
    if "-packages/" in path or path.startswith(_NO_INPUTS) or path == notes:
        return
    path = _source_of(path) if kind == "read" else path
    if (kind, path) in _noted:
        return
    stamp = "-"
    if kind == "read":
        status = os.stat(path)
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    _noted.add((kind, path))
    kind = "full" if len(_noted) > MAX_NOTES else kind
    with open(notes, "ab", buffering=0) as file:
        file.write(os.fsencode(f"{kind} {stamp} {path}\0"))


def _on_event(event: str, arguments: tuple) -> None:  # type: ignore[type-arg]
    if event not in _EVENTS:
        return
    try:
        if event == "os.rename":
            _note("wrote", arguments[1])
        elif event == "open":
            access = arguments[2] & os.O_ACCMODE
            if access != os.O_RDONLY:
                _note("wrote", arguments[0])
            if access != os.O_WRONLY:
                _note("read", arguments[0])
        elif "importlib" not in sys._getframe(1).f_code.co_filename:
            _note("listed", arguments[0])
    except Exception:  # above all, the file does not exist. The program must not notice
        return


def _let_stack_be_read(reader: int) -> None:
    """By the harness and the py-spy that it starts, should this process or a fork get stuck."""
    try:
        import ctypes

        prctl = ctypes.CDLL(None).prctl
        prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
        prctl(PR_SET_PTRACER, reader, 0, 0, 0)
        os.register_at_fork(after_in_child=lambda: prctl(PR_SET_PTRACER, reader, 0, 0, 0))
    except (ImportError, OSError, AttributeError):  # the report then says that it has no stack
        return


def _run_the_hidden_one() -> None:
    finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
    spec = next(filter(None, (finder.find_spec(__name__, None) for finder in finders)), None)
    if spec:
        del sys.modules[__name__]
        __import__(__name__)


sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
if hasattr(sys, "addaudithook"):  # from Python 3.8
    sys.addaudithook(_on_event)
if READER_VARIABLE in os.environ:
    _let_stack_be_read(int(os.environ[READER_VARIABLE]))
_run_the_hidden_one()
