"""Writing a step's result files."""

import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tipc_common import results as names
from tipc_common.files import atomic
from tipc_common.files.text import csv_bytes
from tipc_common.results.arrays import write_arrays

Rows = Iterable[Sequence[object]]


@dataclass(frozen=True)
class ResultWriter:
    folder: Path

    def set_earlier_files_aside(self) -> list[Path]:
        """They must not pass for this command's, and may be someone's only copy."""
        return atomic.set_aside(self.folder / name for name in names.FILES)

    def summary(self, metrics: Mapping[str, float], runtime: Mapping[str, Any]) -> None:
        atomic.write_json(self.folder / names.METRICS, metrics)
        atomic.write_json(self.folder / names.RUNTIME, runtime)

    def declare(self, greedy: Iterable[str], labelled: bool) -> None:
        """Which arrays are the steps of a greedy decoding, and whether the samples have labels."""
        content = {
            "format": names.OUTPUTS_FORMAT,
            "decoding": dict.fromkeys(greedy, names.GREEDY),
            "labelled": labelled,
        }
        atomic.write_json(self.folder / names.OUTPUTS, content)

    def samples(self, rows: Rows) -> None:
        self._table(names.SAMPLES, names.SAMPLE_COLUMNS, rows)

    def compared(self, rows: Rows) -> None:
        self._table(names.COMPARED, names.COMPARED_COLUMNS, rows)

    def curve(self, columns: Sequence[str], rows: Rows) -> None:
        """Each row starts with its step."""
        self._table(names.CURVE, (names.STEP_COLUMN, *columns), rows)

    def tensors(self, arrays: Mapping[str, Any]) -> None:
        with atomic.replacing(self.folder / names.TENSORS) as draft:
            write_arrays(draft, arrays)

    def pictures(self, jpegs: Iterable[tuple[int, bytes]]) -> None:
        with (
            atomic.replacing(self.folder / names.PICTURES) as draft,
            zipfile.ZipFile(draft, "w") as archive,
        ):
            for row, jpeg in jpegs:
                archive.writestr(names.picture_name(row), jpeg)

    def _table(self, name: str, header: Sequence[str], rows: Rows) -> None:
        atomic.write_bytes(self.folder / name, csv_bytes(header, rows))
