"""Writes that a kill or a full disk cannot leave half done."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_bytes(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.writing")
    try:
        draft.write_bytes(content)
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def json_bytes(value: object) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()


def write_json(path: Path, value: object) -> None:
    write_bytes(path, json_bytes(value))


@contextmanager
def publishing(folder: Path, name: str) -> Iterator[Path]:
    """Replace several files of `folder` as one. Write them into the folder that this yields.

    One rename commits the whole group. If the process dies while the files move into place,
    `finish_publishing`, which readers call first, moves the rest.
    """
    finish_publishing(folder, name)
    draft = folder / f".{name}.writing"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        for path in [*draft.iterdir(), draft]:
            _flush(path)
        draft.rename(folder / f".{name}.committed")
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    finish_publishing(folder, name)


def finish_publishing(folder: Path, name: str) -> None:
    committed = folder / f".{name}.committed"
    if not committed.is_dir():
        return
    # A reader and the writer may both be here; either may move a file first.
    for path in sorted(committed.glob("*")):
        with suppress(FileNotFoundError):
            path.replace(folder / path.name)
    _flush(folder)
    with suppress(FileNotFoundError):
        committed.rmdir()
