"""Writing observations, and what all observers share."""

from __future__ import annotations

import json
import os
import sys
import zlib
from pathlib import Path
from typing import Any, Callable, Iterable, TypeVar

from ..observations import FOLDER, Observation, Unobserved
from ..watch.identity import Patches
from ..watch.measuring import FRAMEWORKS, arrays_in, measured
from ..watch.recorder import RECORDER, rank_now

ALWAYS_DUE = 8
_NOT_THE_USERS = (str(Path(os.__file__).parent), str(Path(__file__).parents[1]), "<frozen")

Noted = TypeVar("Noted", bound=Observation)


def is_due(count: int) -> bool:
    """The first few times, and then ever more rarely: 16 and 17, 32 and 33, and so on."""
    even = count & ~1
    return count <= ALWAYS_DUE or not even & (even - 1)


def user_line(frame: Any = None) -> str:
    """The innermost line that is in no installed package."""
    frame = frame or sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename
        if not (file.startswith(_NOT_THE_USERS) or "-packages" in file):
            return f"{short_path(file)}:{frame.f_lineno}"
        frame = frame.f_back
    return ""


def short_path(path: str) -> str:
    here = f"{Path.cwd()}{os.sep}"
    return path[len(here) :] if path.startswith(here) else path


def checksum(value: Any) -> int:
    """Of the arrays in a value."""
    return zlib.crc32(repr([measured(array).values for _, array in arrays_in(value)]).encode())


class Notebook:
    def __init__(self) -> None:
        self.rank = 0  # a loader's worker inherits it
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_process)
        RECORDER.finishers.insert(0, self._write_again)

    def _begin_process(self) -> None:
        self._file: int | None = None
        self._written: dict[int, tuple[Observation, str]] = {}
        self._failed: set[str] = set()

    def write(self, observation: Noted) -> Noted:
        """Now if it has changed, and once more as the program ends."""
        if id(observation) not in self._written:
            self.rank = rank_now() or self.rank
            observation.pid = os.getpid()
            observation.rank = self.rank
            observation.step = observation.step or RECORDER.steps + 1
            observation.line = observation.line or user_line()
        text = json.dumps([type(observation).__name__, id(observation), vars(observation)])
        if RECORDER.folder and text != self._written.get(id(observation), (None, ""))[1]:
            self._written[id(observation)] = observation, text
            if self._file is None:
                folder = RECORDER.folder / FOLDER
                folder.mkdir(parents=True, exist_ok=True)
                path = folder / f"{os.getpid()}-{os.urandom(4).hex()}.jsonl"
                self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            os.write(self._file, f"{text}\n".encode())
        return observation

    def _write_again(self) -> None:
        for observation, _ in list(self._written.values()):
            self.write(observation)

    def attempt(self, topic: str, action: Callable[..., Any], *args: Any) -> Any:
        """Programs hold things that cannot be read. That is a blind spot, and no failure."""
        with RECORDER.guard:
            try:
                return action(*args)
            except Exception as error:
                self.note_failure(topic, error)
        return None

    def note_failure(self, topic: str, error: Exception) -> None:
        if topic not in self._failed:
            self._failed.add(topic)
            self.write(Unobserved(what=f"some {topic} ({error!r:.100})"))


NOTEBOOK = Notebook()


def _is_symbolic() -> bool:
    for framework in FRAMEWORKS.values():  # noqa: SIM110  a compiler follows a loop more easily
        if framework.compiling() or framework.tracing():
            return True
    return False


def around(
    owner: Any,
    names: Iterable[str],
    topic: str,
    before: Callable[..., Any] | None = None,
    after: Callable[..., Any] | None = None,
) -> None:
    """Observe some functions of a library.

    `before` gets the arguments. `after` gets what `before` gave, the result, and the arguments.
    """

    def wrapper_of(original: Any) -> Any:
        def observed(*args: Any, **kwargs: Any) -> Any:
            if _is_symbolic():
                return original(*args, **kwargs)
            found = before and NOTEBOOK.attempt(topic, lambda: before(*args, **kwargs))
            result = original(*args, **kwargs)
            if after:
                NOTEBOOK.attempt(topic, lambda: after(found, result, *args, **kwargs))
            return result

        return observed

    for name in names:
        Patches().wrap(owner, name, wrapper_of)
