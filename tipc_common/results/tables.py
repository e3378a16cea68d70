"""The CSV result files, as programs, pandas and spreadsheets write them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import islice, zip_longest
from pathlib import Path
from typing import TypeVar

from tipc_common.errors import InputError
from tipc_common.files.text import read_text
from tipc_common.results import COMPARED_COLUMNS, STEP_COLUMN
from tipc_common.results.reader import reading

Value = TypeVar("Value")

MAX_BYTES = 4 << 30
MAX_LINES_ABOVE_HEADER = 10
DELIMITERS = ",;\t|"
ROWS_AT_ONCE = 500  # few enough to stay in the cache and out of the garbage collector's way
# Spreadsheets write booleans in the user's language.
_TRUE = "true t yes y 1 wahr vrai verdadero verdadeiro vero waar sant prawda истина"
_FALSE = "false f no n 0 falsch faux falso onwaar falskt fałsz ложь"
_TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def _find_header(text: io.StringIO, key: str) -> tuple[list[str], str]:
    """The first line that names the column `key`, and its delimiter. A title may stand above."""
    for line in islice(iter(text.readline, ""), MAX_LINES_ABOVE_HEADER):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if key in map(str.lower, header):
                return header, delimiter
    raise ValueError(f"it has no column {key}")


def read_columns(path: Path, key: str) -> dict[str, list[str]]:
    """Every cell stays text. Empty rows, and unnamed columns such as pandas' index, are dropped."""
    with reading(path):
        text = io.StringIO(read_text(path, MAX_BYTES), newline="")
        header, delimiter = _find_header(text, key)
        columns: list[list[str]] = [[] for _ in header]
        rows = filter(any, csv.reader(text, delimiter=delimiter, strict=True))
        while chunk := list(islice(rows, ROWS_AT_ONCE)):
            cells = list(zip_longest(*chunk, fillvalue=""))
            if any(map(any, cells[len(header) :])):
                raise ValueError("a row has more cells than the header")
            for column, more in zip_longest(columns, cells[: len(header)]):
                column.extend(more or [""] * len(chunk))
        for name, uses in Counter(filter(None, map(str.lower, header))).items():
            if uses > 1:
                raise ValueError(f"the column {name} is there twice")
    if not columns[0]:
        raise InputError(f"{path} has no rows")
    named = zip(header, columns, strict=True)
    return {name: cells for name, cells in named if not re.fullmatch(r"(Unnamed: \d+)?", name)}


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


@dataclass(frozen=True)
class Samples:
    """`samples.csv`, by column. A column that the file lacks is empty in every row."""

    ids: list[str]
    labels: list[str]
    texts: list[str]
    confidences: list[float | None]
    correct: list[bool | None]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def scored(self) -> bool:
        return None not in self.correct

    def take(self, rows: Sequence[int]) -> "Samples":
        columns = (getattr(self, field.name) for field in fields(self))
        return Samples(*([column[row] for row in rows] for column in columns))


def read_samples(path: Path) -> Samples:
    columns = {name.lower(): cells for name, cells in read_columns(path, "id").items()}
    blank = [""] * len(columns["id"])
    with reading(path):
        return Samples(
            columns["id"],
            columns.get("label", blank),
            columns.get("text", blank),
            _parsed(columns.get("confidence", blank), _confidence),
            _parsed(columns.get("correct", blank), _truth),
        )


def read_compared(path: Path) -> list[tuple[str, str]]:
    label, text = COMPARED_COLUMNS
    columns = read_columns(path, label)
    with reading(path):
        return list(zip(columns[label], columns[text], strict=True))


def read_curve(path: Path) -> dict[str, list[float]]:
    """The columns, of which the step comes first."""
    columns = read_columns(path, STEP_COLUMN)
    steps = columns.pop(next(name for name in columns if name.lower() == STEP_COLUMN))
    with reading(path):
        return {n: _parsed(cells, _number) for n, cells in {STEP_COLUMN: steps, **columns}.items()}
