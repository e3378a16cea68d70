"""What a long job sets up around itself: a folder to itself, and its own answer to signals."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tipc_common.errors import InputError


@contextmanager
def sole_use(folder: Path, refusal: str) -> Iterator[None]:
    """`refusal` is the error if another process holds the folder."""
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(refusal) from None
    with held:
        yield


@contextmanager
def on_signals(numbers: Iterable[signal.Signals], action: Callable[[], None]) -> Iterator[None]:
    before = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
