"""Log lines in PaddleOCR's layout, and progress bars on a terminal."""

import logging
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")

_LAYOUT = logging.Formatter("[%(asctime)s] rscan %(levelname)s: %(message)s", "%Y/%m/%d %H:%M:%S")
_log = logging.getLogger("rscan")
_bar_shown = False


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # print looks sys.stdout up each time, so a progress bar can keep these lines above it.
        print(self.format(record))


def start_logging() -> None:
    logging.raiseExceptions = False  # a full disk is reported by the save that fails
    printer = _Printer()
    printer.setFormatter(_LAYOUT)
    _log.handlers = [printer]
    _log.propagate = False
    _log.setLevel(logging.INFO)


@contextmanager
def collecting() -> Iterator[list[logging.LogRecord]]:
    """The lines logged meanwhile, for a log file that cannot be opened yet."""
    handler = BufferingHandler(sys.maxsize)
    _log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        _log.removeHandler(handler)


@contextmanager
def logging_to(path: Path, earlier: Iterable[logging.LogRecord] = ()) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(_LAYOUT)
    for record in earlier:
        handler.handle(record)
    _log.addHandler(handler)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        with suppress(OSError):
            handler.close()


def progress(items: Iterable[Item], total: int, title: str) -> Generator[Item, None, None]:
    global _bar_shown
    if _bar_shown or total < 2 or not sys.stdout.isatty():
        yield from items
        return
    from rich.progress import track

    _bar_shown = True
    try:
        yield from track(items, title, total, transient=True)
    finally:
        _bar_shown = False
