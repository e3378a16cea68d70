"""Large, regular CSV files, which pandas reads into arrays of bytes with no object for each cell.

Anything unusual raises ValueError. `tables` then reads the file row by row, and words the errors.
"""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from tipc_common.machine import cores

BLOCK_BYTES = 1 << 22  # so that pandas' buffers stay in the cache
MAX_THREADS = 4
SAMPLED_BYTES = 1 << 12
MAX_WIDTH = 1024
MAX_GROWTH = 6  # of the arrays over the file, as each cell takes the room of its column's longest
BLOCK_ROWS = 1 << 12
MAX_WORDS = 8
# Later versions always read numbers to the last bit, and warn if asked to.
_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_NUMBERS: dict[str, Any] = {"float_precision": "round_trip"} if _VERSION < (3, 1) else {}
QUOTE = ord('"')


class Column(Sequence[Any]):
    """Texts held as UTF-8, or numbers with NaN for None. It reads like a list."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def _cells(self, values: np.ndarray) -> list[Any]:
        if values.dtype.kind == "S":
            return list(map(bytes.decode, values.tolist()))
        return list(np.where(np.isnan(values), None, values))  # type: ignore[call-overload]

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return self._cells(self.values[rows])
        cell = self.values.item(rows)
        return cell.decode() if isinstance(cell, bytes) else None if cell != cell else cell

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), BLOCK_ROWS):
            yield from self[start : start + BLOCK_ROWS]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or len(self) != len(other):
            return False
        return not self.differing(other) if isinstance(other, Column) else list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def count(self, value: object) -> int:
        if value is None and self.values.dtype.kind == "f":
            return int(np.isnan(self.values).sum())
        return super().count(value)

    def take(self, rows: Sequence[int]) -> "Column":
        return Column(self.values[np.asarray(rows, np.intp)])

    def differing(self, other: "Column") -> list[int]:
        differs = self.values != other.values
        if self.values.dtype.kind == "f":
            differs &= ~(np.isnan(self.values) & np.isnan(other.values))
        return list(np.flatnonzero(differs).tolist())

    def furthest(self, other: "Column", left_out: Iterable[int]) -> list[int]:
        """Of numbers: the rows that only `other` has, and the first with the largest error."""
        errors = np.abs(self.values - other.values)
        errors[np.isnan(errors)] = 0
        errors[list(left_out)] = 0
        lost = np.flatnonzero(np.isnan(self.values) & ~np.isnan(other.values)).tolist()
        return [*lost, int(errors.argmax())] if errors.any() else list(lost)


def _check_quotes(body: bytes, delimiter: str) -> None:
    """pandas takes "a"b for ab, where a strict reader finds an error."""
    codes = np.frombuffer(b"\n" + body + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == QUOTE)
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if len(quotes) % 2 or not np.isin(outside, list(f'{delimiter}"\r\n'.encode())).all():
        raise ValueError("a quote stands inside a cell")


def _blocks(content: bytes, start: int) -> Iterator[slice]:
    """Each ends with a line, outside any quotes."""
    has_quotes = b'"' in content
    while start < len(content):
        end = content.find(b"\n", start + BLOCK_BYTES) + 1 or len(content)
        is_quoted = has_quotes and content.count(b'"', start, end) % 2
        while is_quoted and end < len(content):
            later = content.find(b"\n", end) + 1 or len(content)
            is_quoted ^= content.count(b'"', end, later) % 2
            end = later
        yield slice(start, end)
        start = end


def _likely_widths(body: bytes, delimiter: str, count: int) -> list[int]:
    widths = [0] * count
    lines = body[-SAMPLED_BYTES:].decode("latin-1").replace("\r", "\n").split("\n")
    for row in csv.reader(lines, delimiter=delimiter):
        if len(row) == count:
            widths = list(map(max, widths, map(len, row)))
    return [width + width // 2 + 2 for width in widths]


def _parse(body: bytes, delimiter: str, types: list[str]) -> list[np.ndarray]:
    table = pd.read_csv(
        io.BytesIO(body),
        sep=delimiter,
        header=None,
        dtype=dict(enumerate(types)),
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,  # or a row with too many cells may pass unnoticed
        **EXACT_NUMBERS,
    )
    return [np.asarray(table[at].array, kind)[1:] for at, kind in enumerate(types)]


def _is_full(column: np.ndarray) -> bool:
    """Whether a text fills its cell, and so may have been cut short."""
    width = column.itemsize
    return column.dtype.kind == "S" and bool(column.view(np.uint8)[width - 1 :: width].any())


def _read_block(
    rows: memoryview, delimiter: str, count: int, numeric: int | None
) -> list[np.ndarray]:
    # The first row tells pandas how many cells a row may have.
    body = f"{delimiter.join('0' * count)}\n".encode() + rows
    if b"\0" in body:
        raise ValueError("a zero byte would end its cell")
    if b'"' in body:
        _check_quotes(body, delimiter)
    widths = _likely_widths(body, delimiter, count)
    while max(widths) <= MAX_WIDTH:
        types = ["float64" if at == numeric else f"S{width}" for at, width in enumerate(widths)]
        try:
            cells = _parse(body, delimiter, types)
            if numeric is not None and not np.isfinite(cells[numeric]).all():
                raise ValueError("a number is not finite")
        except ValueError:
            if numeric is None:
                raise
            numeric = None
            continue
        full = list(map(_is_full, cells))
        if not any(full):
            return cells
        widths = [w * 3 if is_full else w for w, is_full in zip(widths, full, strict=True)]
    raise ValueError("a cell is very long")


def _filled_rows(cells: list[np.ndarray], key: int) -> list[np.ndarray]:
    """Without the empty rows. Only those whose key begins with no visible ASCII are looked at."""
    first = cells[key].view(np.uint8)[:: cells[key].itemsize]
    empty = []
    for row in np.flatnonzero((first <= ord(" ")) | (first > ord("~"))).tolist():
        if not any(str(Column(column)[row]).strip() for column in cells):
            empty.append(row)
    return [np.delete(column, empty) for column in cells] if empty else cells


def read_columns(
    content: bytes,
    start: int,
    delimiter: str,
    count: int,
    key: int,
    numeric: int | None,
    parse: Callable[[Sequence[str]], Sequence[float | None]],
) -> list[np.ndarray]:
    """The `count` columns of the rows from `start` on. `parse` reads numbers that are not plain."""

    def read(block: slice) -> list[np.ndarray]:
        cells = _read_block(memoryview(content)[block], delimiter, count, numeric)
        cells = _filled_rows(cells, key)
        if numeric is not None and cells[numeric].dtype.kind == "S":
            cells[numeric] = np.array(parse(Column(cells[numeric])[:]), float)
        return cells

    with ThreadPoolExecutor(min(cores(), MAX_THREADS)) as pool:  # pandas releases the GIL
        columns = list(zip(*pool.map(read, _blocks(content, start)), strict=True))
    rows = sum(map(len, columns[0])) if columns else 0
    row_bytes = sum(max(piece.itemsize for piece in column) for column in columns)
    if not rows or rows * row_bytes > MAX_GROWTH * len(content) + SAMPLED_BYTES:
        raise ValueError("it has no rows, or a few cells are far longer than the others")
    return list(map(np.concatenate, columns))


def parsed_words(cells: np.ndarray, parse: Callable[[str], object]) -> list[Any]:
    """For a column of a few different words, such as true and false."""
    values = np.empty(len(cells), object)
    unread = np.ones(len(cells), bool)
    for _ in range(MAX_WORDS):
        word = cells[unread.argmax()]
        same = cells == word
        values[same] = parse(word.decode())
        unread &= ~same
        if not unread.any():
            return list(values.tolist())
    raise ValueError("it has many different words")
