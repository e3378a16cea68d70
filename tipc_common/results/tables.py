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
from typing import Any, TypeVar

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


def _find_header(text: io.TextIOWrapper, key: str) -> tuple[list[str], dict[str, Any]]:
    """The first line that names the column `key`, and its dialect. A title may stand above."""
    for line in islice(iter(text.readline, ""), MAX_LINES_ABOVE_HEADER):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
            if key in map(str.lower, header):
                spaced = line.count(f"{delimiter} ") == line.count(delimiter) > 0
                return header, {"delimiter": delimiter, "skipinitialspace": spaced}
    raise ValueError(f"it has no column {key}")


def _chunks(path: Path, key: str) -> Iterator[dict[str, Sequence[str]]]:
    """The columns of a few rows at a time. Every cell stays text.

    Empty rows, and unnamed columns such as pandas' index, are dropped.
    """
    # StringIO would hold four bytes for each character.
    text = io.TextIOWrapper(io.BytesIO(read_text(path, MAX_BYTES).encode()), "utf-8", newline="")
    header, dialect = _find_header(text, key)
    for name, uses in Counter(filter(None, map(str.lower, header))).items():
        if uses > 1:
            raise ValueError(f"the column {name} is there twice")
    named = {n: at for at, n in enumerate(header) if not re.fullmatch(r"(Unnamed: \d+)?", n)}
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


def _confidences(cells: Sequence[str]) -> Sequence[float | None]:
    with suppress(ValueError):  # plain numbers, the usual case, need no look at each cell
        if math.isfinite(sum(values := list(map(float, cells)))):
            return values
    return _parsed(cells, _confidence)


def read_samples(path: Path, like: Samples | None = None) -> Samples:
    """Texts that equal those of `like`, or their own label, are held in memory once."""
    samples = Samples([], [], [], [], [])
    with reading(path):
        for chunk in _chunks(path, "id"):
            columns = {name.lower(): list(cells) for name, cells in chunk.items()}
            blank = [""] * len(columns["id"])
            rows = slice(len(samples), len(samples) + len(blank))
            ids, labels, texts = (columns.get(name, blank) for name in ("id", "label", "text"))
            known = (like.ids[rows], like.labels[rows], like.texts[rows]) if like else None
            if known and known == (ids, labels, texts):
                ids, labels, texts = known
            else:
                texts = [a if a == b else b for a, b in zip(labels, texts, strict=True)]
            samples.ids.extend(ids)
            samples.labels.extend(labels)
            samples.texts.extend(texts)
            samples.confidences.extend(_confidences(columns.get("confidence", blank)))
            samples.correct.extend(_parsed(columns.get("correct", blank), _truth))
    return samples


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
