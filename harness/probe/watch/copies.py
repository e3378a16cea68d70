"""The weights as they were before a step. A large model's wait on the disk, and not in memory."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..fingerprint import measure_blocks
from .framework import Framework
from .measuring import Measured, blocks_of

MAX_BYTES_IN_MEMORY = 16 << 20


class _Spilled(NamedTuple):
    offset: int
    length: int  # in bytes
    dtype: Any


class Copies:
    def __init__(self, framework: Framework, folder: Path | None) -> None:
        """The folder is the run's own, as that of temporary files may lie in memory."""
        self.framework = framework
        self.folder = folder
        self._blocks: dict[int, list[np.ndarray | _Spilled]] = {}  # by the parameter's id
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def _kept(self, block: np.ndarray) -> np.ndarray | _Spilled:
        offset = self._bytes
        self._bytes += block.nbytes
        if self.folder and self._bytes > MAX_BYTES_IN_MEMORY:
            with suppress(OSError):  # the disk is full
                self._file = self._file or tempfile.TemporaryFile(buffering=0, dir=self.folder)  # noqa: SIM115
                if os.pwrite(self._file.fileno(), block.data, offset) == block.nbytes:
                    return _Spilled(offset, block.nbytes, block.dtype)
        return block.copy()

    def _read(self, kept: np.ndarray | _Spilled) -> np.ndarray:
        if isinstance(kept, np.ndarray):
            return kept
        assert self._file
        return np.frombuffer(os.pread(self._file.fileno(), kept.length, kept.offset), kept.dtype)

    def add(self, parameter: Any) -> None:
        with suppress(Exception):  # the survey says that it cannot be read
            blocks = blocks_of(self.framework, self.framework.plain(parameter))
            self._blocks[id(parameter)] = list(map(self._kept, blocks))

    def change_of(self, parameter: Any) -> Measured | None:
        if id(parameter) not in self._blocks:
            return None
        plain = self.framework.plain(parameter)

        def changes() -> Iterator[np.ndarray]:
            for now, kept in zip(blocks_of(self.framework, plain), self._blocks[id(parameter)]):
                yield now - self._read(kept)

        found = measure_blocks(changes, int(np.prod(plain.shape)))
        return Measured(tuple(map(int, parameter.shape)), self.framework.dtype(parameter), *found)

    def close(self) -> None:
        self._blocks.clear()
        if self._file:
            self._file.close()

    __del__ = close  # a step by hand may never come
