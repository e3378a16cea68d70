"""A step's log and the files that it wrote, to their series."""

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harness.compare.results import (
    LOG,
    WHOLE_LINES,
    Array,
    Key,
    Number,
    Results,
    digest_of,
    number_of,
)
from harness.compare.results.checkpoints import Tensor, read_pickle, read_safetensors, read_torch
from harness.compare.results.lines import (
    Tokens,
    add_lines,
    as_written,
    is_number,
    read_lines,
    tokenised,
    without_clocks,
)
from harness.probe.fingerprint import PROJECTIONS, measure
from tipc_common.errors import some
from tipc_common.files.text import read_text
from tipc_common.results.arrays import loaded, read_arrays

MAX_FILES = 20_000
MAX_TEXT_BYTES = 64 << 20
MAX_NAMED_KEYS = 64  # a mapping with more is a table by ids, and its values are one series
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
CACHES = ("__pycache__", ".cache", ".git", "torch_compile_debug")
_VARYING = re.compile(r"[0-9a-f]{8,}|\d+(?:[-_.:]\d+)*")


def source_of(name: str) -> str:
    """Files that differ only in a number, a date or a hash are one source."""
    return _VARYING.sub("#", name)


def _natural(name: str) -> list[object]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,30})", name))]


def _array(values: np.ndarray) -> Array:
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], -1)
    fingerprint, nans, _ = measure(values)
    fingerprint[0] = math.nan if nans else fingerprint[0]
    return Array(values.shape, values.dtype.kind != "f", tuple(fingerprint))


def _together(tensors: Sequence[Tensor]) -> Array:
    """One array for many, which no name and no order changes."""
    squares = 0.0
    projections = np.zeros(PROJECTIONS)
    shapes = []
    for tensor in tensors:
        values = tensor.load()
        if values.dtype.kind == "f" and values.size > 1:  # not the counters of steps
            (size, *pattern), nans, _ = measure(values)
            squares += math.nan if nans else size**2 * values.size
            projections += np.array(pattern) * size * math.sqrt(values.size)
            shapes.append(values.shape)
    count = sum(map(math.prod, shapes))
    norm = math.sqrt(squares)
    fingerprint = norm / math.sqrt(count or 1), *(projections / (norm or 1)).tolist()
    return Array((count,), False, fingerprint, digest_of(sorted(shapes)))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name in sorted(value, key=_natural):
            word = (
                "*"
                if len(value) > MAX_NAMED_KEYS
                else source_of(name)
                if name[:1].isdigit()
                else name
            )
            yield from _leaves(value[name], f"{path}.{word}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    elif value is not None:
        yield path, value


def _add_tree(results: Results, source: str, tree: Any) -> None:
    """The tensors below each top-level key count as one array; those of a bare state dict too."""
    tensors = defaultdict(list)
    parts = tree.items() if isinstance(tree, dict) and len(tree) <= MAX_NAMED_KEYS else [("", tree)]
    for name, part in sorted(parts, key=lambda pair: pair[0]):
        for label, value in _leaves(part, name):
            if isinstance(value, Tensor):
                tensors[name if isinstance(part, dict) else ""].append(value)
            elif isinstance(value, str):
                results.add(Key(source, label), without_clocks(value).strip())
            else:
                unit = 0.0 if isinstance(value, int) else _unit_of(value)
                results.add(Key(source, label), Number(float(value), unit))
    for name, group in tensors.items():
        results.add(
            Key(source, name), _array(group[0].load()) if len(group) == 1 else _together(group)
        )


def _unit_of(value: float) -> float:
    """A number with few digits may have been rounded, or may be 0.5 exactly."""
    return min(number_of(repr(value)).unit, 1e-3) if math.isfinite(value) else 1e-3


def _add_json(results: Results, source: str, path: Path) -> None:
    _add_tree(results, source, json.loads(read_text(path, MAX_TEXT_BYTES)))


def _add_json_lines(results: Results, source: str, path: Path) -> None:
    lines = read_text(path, MAX_TEXT_BYTES).split("\n")
    _add_tree(results, source, [json.loads(line) for line in lines if line.strip()])


def _add_table(results: Results, source: str, path: Path) -> None:
    lines = read_text(path, MAX_TEXT_BYTES).splitlines(keepends=True)
    rows = list(csv.reader(lines, delimiter="\t" if path.suffix == ".tsv" else ","))
    has_header = bool(rows) and not any(is_number(cell.strip()) for cell in rows[0])
    names = [cell.strip("# ") for cell in rows.pop(0)] if has_header else []
    for row in rows:
        for at, cell in enumerate(map(str.strip, row)):
            key = Key(source, names[at] if at < len(names) else f"column {at + 1}")
            results.add(key, number_of(cell) if is_number(cell) else without_clocks(cell).strip())


def _add_array(results: Results, key: Key, values: np.ndarray) -> None:
    if values.dtype.kind in "US":
        results.series.setdefault(key, []).extend(map(str, values.ravel().tolist()))
    else:
        results.add(key, _array(values))


def _add_npy(results: Results, source: str, path: Path) -> None:
    _add_array(results, Key(source, ""), np.load(path, "r", allow_pickle=False))


def _add_npz(results: Results, source: str, path: Path) -> None:
    for name, array in read_arrays(path).arrays.items():
        _add_array(results, Key(source, source_of(name)), loaded(array))


def _add_image(results: Results, source: str, path: Path) -> None:
    from PIL import Image

    with Image.open(path) as image:
        results.add(Key(source, ""), _array(np.asarray(image)))


def _add_checkpoint(results: Results, source: str, path: Path) -> None:
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    read = (
        read_torch if is_zip else read_safetensors if path.suffix == ".safetensors" else read_pickle
    )
    _add_tree(results, source, read(path))


CHECKPOINT_SUFFIXES = (
    *(".pt", ".pth", ".ckpt", ".bin", ".tar", ".safetensors", ".pkl", ".pickle"),
    *(".pdparams", ".pdopt", ".pdstate", ".pdstates", ".pdema", ".states"),
)
READERS: dict[str, Callable[[Results, str, Path], None]] = {
    ".json": _add_json,
    ".jsonl": _add_json_lines,
    ".csv": _add_table,
    ".tsv": _add_table,
    ".npy": _add_npy,
    ".npz": _add_npz,
    **dict.fromkeys(IMAGE_SUFFIXES, _add_image),
    **dict.fromkeys(CHECKPOINT_SUFFIXES, _add_checkpoint),
}


_LOG_NAME = re.compile(r"log|\.out$|std(out|err)", re.IGNORECASE)


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" not in file.read(1 << 12)


@dataclass
class Written:
    """What one step printed and wrote."""

    log: Path
    files: Mapping[str, Path]  # by their names, as the program gave them
    ignore: Sequence[str] = ()
    blind_spots: list[str] = field(default_factory=list)
    latest: Results | None = None  # what `results` last gave

    def _is_ignored(self, text: str) -> bool:
        return any(fnmatchcase(text, f"*{pattern}*") for pattern in self.ignore)

    @cached_property
    def _names(self) -> list[str]:
        names = (name for name in self.files if not self._is_ignored(name))
        kept = sorted((n for n in names if set(n.split("/")).isdisjoint(CACHES)), key=_natural)
        if len(kept) > MAX_FILES:
            self.blind_spots.append(f"the files after the first {MAX_FILES:,}")
        return kept[:MAX_FILES]

    @property
    def sources(self) -> set[str]:
        return set(map(source_of, self._names))

    def _lines_of(self, path: Path, source: str) -> list[str]:
        return read_lines(path, source, self._is_ignored, self.blind_spots)

    @cached_property
    def log_lines(self) -> list[Tokens]:
        return tokenised(self._lines_of(self.log, LOG)) if self.log.is_file() else []

    @cached_property
    def _content(self) -> tuple[Results, dict[str, list[Tokens]]]:
        structured = Results()
        texts: dict[str, list[Tokens]] = defaultdict(list, {LOG: self.log_lines})
        unread = []
        for name in self._names:
            path = self.files[name]
            source = source_of(name)
            own = Results()
            try:
                READERS[path.suffix.lower()](own, source, path)
            except Exception:  # the parsers of a file of another kind can raise nearly anything
                if path.is_file() and _is_text(path):
                    lines = self._lines_of(path, source)
                    texts[source] += tokenised(lines)
                    # A log may be reworded. In a file of answers, even a comma counts.
                    for line in () if _LOG_NAME.search(path.name) else lines:
                        structured.add(Key(source, WHOLE_LINES), as_written(line))
                else:
                    unread.append(source)
            else:
                for key, values in own.series.items():
                    structured.series.setdefault(key, []).extend(values)
        if unread:
            kinds = some(list(dict.fromkeys(unread)), 3)
            self.blind_spots.append(f"the content of files in other formats: {kinds}")
        return structured, dict(texts)

    @property
    def texts(self) -> dict[str, list[Tokens]]:
        return self._content[1]

    def results(
        self, patterns: Mapping[str, Sequence[str]], known: Collection[int] = ()
    ) -> Results:
        """`patterns` are those of each source's lines with answers."""
        results = Results(dict(self._content[0].series))
        for source, lines in self.texts.items():
            add_lines(results, source, lines, patterns.get(source, ()), known)
        self.latest = results
        return results
