"""The CSV result files, as programs, pandas and spreadsheets write them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tipc_common.errors import InputError
from tipc_common.files.text import read_as_utf8
from tipc_common.results import COMPARED_COLUMNS, STEP_COLUMN
from tipc_common.results.reader import reading

Value = TypeVar("Value")

MAX_BYTES = 4 << 30
MIN_BYTES_FOR_PANDAS = 8 << 20  # a smaller file is read before pandas could be imported
MAX_LINES_ABOVE_HEADER = 10
DELIMITERS = ",;\t|"
ROWS_AT_ONCE = 500  # few enough to stay in the cache and out of the garbage collector's way
# Spreadsheets write booleans in the user's language.
_TRUE = "true t yes y 1 wahr vrai verdadero verdadeiro vero waar sant prawda истина"
_FALSE = "false f no n 0 falsch faux falso onwaar falskt fałsz ложь"
_TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def _find_header(text: io.TextIOWrapper, key: str) -> tuple[list[str], dict[str, Any], int]:
    """The first line that names the column `key`, its dialect, and the byte at which it ends.

    A title may stand above.
    """
    end = 0
    for line in islice(iter(text.readline, ""), MAX_LINES_ABOVE_HEADER):
        end += len(line.encode())
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if key in map(str.lower, header):
                spaced = line.count(f"{delimiter} ") == line.count(delimiter) > 0
                return header, {"delimiter": delimiter, "skipinitialspace": spaced}, end
    raise ValueError(f"it has no column {key}")


class _Table(NamedTuple):
    content: bytes  # as UTF-8
    start: int  # of its rows
    text: io.TextIOWrapper  # from there on
    header: list[str]
    dialect: dict[str, Any]
    named: dict[str, int]  # the places of its columns, but for unnamed ones such as pandas' index


def _open(path: Path, key: str) -> _Table:
    content = read_as_utf8(path, MAX_BYTES)
    # StringIO would hold four bytes for each character.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    header, dialect, end = _find_header(text, key)
    for name, uses in Counter(filter(None, map(str.lower, header))).items():
        if uses > 1:
            raise ValueError(f"the column {name} is there twice")
    named = {n: at for at, n in enumerate(header) if not re.fullmatch(r"(Unnamed: \d+)?", n)}
    return _Table(content, end, text, header, dialect, named)


def _chunks(path: Path, key: str) -> Iterator[dict[str, Sequence[str]]]:
    """The columns of a few rows at a time. Every cell stays text, and empty rows are dropped."""
    *_, text, header, dialect, named = _open(path, key)
    parsed = csv.reader(text, strict=True, **dialect)
    rows = (row for row in parsed if row and (row[0].strip() or "".join(row).strip()))
    if not (chunk := list(islice(rows, ROWS_AT_ONCE))):
        raise InputError(f"{path} has no rows")
    while chunk:
        cells = list(zip_longest(*chunk, fillvalue=""))
        if any(map(any, cells[len(header) :])):
            raise ValueError("a row has more cells than the header")
        cells += [("",) * len(chunk)] * (len(header) - len(cells))
        yield {name: cells[at] for name, at in named.items()}
        chunk = list(islice(rows, ROWS_AT_ONCE))


def read_columns(path: Path, key: str) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    with reading(path):
        for chunk in _chunks(path, key):
            for name, cells in chunk.items():
                columns.setdefault(name, []).extend(cells)
    return columns


def _number(cell: str) -> float:
    """A comma is a decimal mark, unless it could as well separate thousands."""
    text = cell.strip()
    if text.endswith("%"):
        return _number(text[:-1]) / 100
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text} could be two numbers; write it with a decimal point")
    return float(text.replace(",", "."))


def _confidence(cell: str) -> float | None:
    if not cell.strip():
        return None
    if not math.isfinite(value := _number(cell)):
        raise ValueError(f"a confidence is {cell}")
    return value


def _truth(cell: str) -> bool | None:
    word = re.sub(r"[.,]0+$", "", cell.strip().lower())
    if word and word not in _TRUTH:
        raise ValueError(f"correct is {cell!r}, which is neither true nor false")
    return _TRUTH.get(word)


def _parsed(cells: Sequence[str], parse: Callable[[str], Value]) -> list[Value]:
    values = {cell: parse(cell) for cell in set(cells)}
    return list(map(values.__getitem__, cells))


def are_arrays(*columns: Sequence[object]) -> bool:
    """Whether each is a `large_tables.Column`. That module is slow to import."""
    return all(hasattr(column, "values") for column in columns)


def cells_at(column: Any, rows: Sequence[int]) -> Any:
    return column.take(rows) if are_arrays(column) else [column[row] for row in rows]


@dataclass(frozen=True)
class Samples:
    """`samples.csv`, by column. A column that the file lacks is empty in every row."""

    ids: Sequence[str]
    labels: Sequence[str]
    texts: Sequence[str]
    confidences: Sequence[float | None]
    correct: Sequence[bool | None]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def scored(self) -> bool:
        return None not in self.correct

    def take(self, rows: Sequence[int]) -> "Samples":
        columns = (getattr(self, field.name) for field in fields(self))
        return Samples(*(cells_at(column, rows) for column in columns))


def _confidences(cells: Sequence[str]) -> Sequence[float | None]:
    with suppress(ValueError):  # plain numbers, the usual case, need no look at each cell
        if math.isfinite(sum(values := list(map(float, cells)))):
            return values
    return _parsed(cells, _confidence)


def _large_samples(path: Path) -> Samples:
    """Raises ValueError for a file that must be read row by row."""
    import numpy as np

    from tipc_common.results import large_tables as large

    table = _open(path, "id")
    if table.dialect["skipinitialspace"]:
        raise ValueError("spaces follow its delimiters")
    places = {name.lower(): at for name, at in table.named.items()}
    cells = large.read_columns(
        *(table.content, table.start, table.dialect["delimiter"], len(table.header)),
        key=places["id"],
        numeric=places.get("confidence"),
        parse=_confidences,
    )
    del table
    blank = np.zeros(len(cells[0]), "S1")
    ids, labels, texts, correct = (
        cells[places[name]] if name in places else blank
        for name in ("id", "label", "text", "correct")
    )
    has_confidence = "confidence" in places
    confidences = cells[places["confidence"]] if has_confidence else np.full(len(ids), np.nan)
    columns = map(large.Column, (ids, labels, texts, confidences))
    return Samples(*columns, large.parsed_words(correct, _truth))  # type: ignore[call-arg]


def read_samples(path: Path) -> Samples:
    with suppress(OSError, ValueError, csv.Error):
        if path.is_file() and path.stat().st_size >= MIN_BYTES_FOR_PANDAS:
            return _large_samples(path)
    ids, labels, texts = list[str](), list[str](), list[str]()
    confidences = list[float | None]()
    correct = list[bool | None]()
    with reading(path):
        for chunk in _chunks(path, "id"):
            columns = {name.lower(): cells for name, cells in chunk.items()}
            blank = [""] * len(columns["id"])
            pairs = zip(columns.get("label", blank), columns.get("text", blank), strict=True)
            ids += columns["id"]
            labels += columns.get("label", blank)
            texts += [
                a if a == b else b for a, b in pairs
            ]  # held in memory once, if they are equal
            confidences += _confidences(columns.get("confidence", blank))
            correct += _parsed(columns.get("correct", blank), _truth)
    return Samples(ids, labels, texts, confidences, correct)


def read_compared(path: Path) -> tuple[Sequence[str], Sequence[str]]:
    """The labels and the texts."""
    label, text = COMPARED_COLUMNS
    columns = read_columns(path, label)
    with reading(path):
        return columns[label], columns[text]


def read_curve(path: Path) -> dict[str, list[float]]:
    """The columns, of which the step comes first."""
    columns = read_columns(path, STEP_COLUMN)
    steps = columns.pop(next(name for name in columns if name.lower() == STEP_COLUMN))
    with reading(path):
        return {n: _parsed(cells, _number) for n, cells in {STEP_COLUMN: steps, **columns}.items()}
