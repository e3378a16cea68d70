"""Writes that a kill or a full disk cannot leave half done."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write the file that this yields; it then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.writing")
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def link(path: Path, target: Path) -> None:
    """Make or replace a symbolic link in one move."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.symlink_to(target)
    draft.replace(path)


def set_aside(paths: Iterable[Path]) -> list[Path]:
    """Rename those that exist to `NAME~N`, all with one free N, and return the new names."""
    present = [path for path in paths if os.path.lexists(path)]
    for number in count(1):
        targets = [path.with_name(f"{path.name}~{number}") for path in present]
        if not any(map(os.path.lexists, targets)):
            break
    return [path.rename(target) for path, target in zip(present, targets, strict=True)]


def json_bytes(value: object) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()


def write_json(path: Path, value: object) -> None:
    write_bytes(path, json_bytes(value))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file for users to commit."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def publishing(folder: Path, name: str) -> Iterator[Path]:
    """Replace several files of `folder` as one. Write them into the folder that this yields.

    Writers take turns. One rename commits the whole group. If the process dies while the files
    move into place, `finish_publishing`, which readers call first, moves the rest.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        finish_publishing(folder, name)
        draft = folder / f".{name}.writing"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            for path in [*draft.iterdir(), draft]:
                _flush(path)
            draft.rename(folder / f".{name}.committed")
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        finish_publishing(folder, name)


def is_cut_off(folder: Path, name: str) -> bool:
    return (folder / f".{name}.committed").is_dir()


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
