"""Label files, and lists of images, in the forms that docs/data.md lists."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rscan.data.labels import forms
from rscan.data.labels.forms import Line, LineError
from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

MAX_BYTES = 2 << 30
MAX_LINE_LENGTH = 10_000


class Entry(NamedTuple):
    line: int
    path: str
    label: str
    others: tuple[str, ...] = ()  # further images of the same label


def _lines(file: Path, delimiter: str) -> list[Line]:
    lines: list[Line] = []
    for number, text in enumerate(read_lines(file, MAX_BYTES), 1):
        line = Line(number, text.removeprefix("\ufeff"))  # files joined with cat keep each mark
        if "{" in text or not lines:
            forms.refuse_boxes(line)
        if len(text) > MAX_LINE_LENGTH:
            raise LineError(line, f"over the limit of {MAX_LINE_LENGTH:,} characters")
        if line.text.replace(delimiter, "").strip(" \t,;"):
            lines.append(line)
    return lines


def _paths(cell: str) -> list[str]:
    """PaddleOCR lists several images of one label in JSON."""
    paths = [cell]
    with suppress(ValueError, RecursionError):
        listed = json.loads(cell) if cell.startswith("[") else None
        if listed and all(isinstance(path, str) for path in listed):
            paths = listed
    return [path.replace("\\", "/") for path in paths]


def _rows(lines: list[Line], delimiter: str) -> list[forms.Row]:
    for form in (forms.json_lines, forms.icdar, forms.mjsynth):
        if (rows := form(lines)) is not None:
            return rows
    rows = forms.with_header(lines, delimiter)
    return forms.delimited(lines, delimiter) if rows is None else rows


def read_labels(file: Path, delimiter: str = "\t") -> list[Entry]:
    try:
        lines = _lines(file, delimiter)
        rows = _rows(lines, delimiter) if lines else []
    except LineError as error:
        raise InputError(f"{file}:{error}") from None
    if not rows:
        raise InputError(f"{file} lists no images")
    entries = []
    for number, cell, label in rows:
        first, *others = _paths(cell)
        entries.append(Entry(number, first, label, tuple(others)))
    return entries


def read_image_list(file: Path) -> list[str]:
    """A path a line; or a label file, whose labels are left out."""
    paths = [line.strip().strip('"') for line in read_lines(file, MAX_BYTES) if line.strip()]
    bare = re.compile(rf"(?:(?!{forms.IMAGE}[\s,;]).)*{forms.IMAGE}")
    if paths and all(map(bare.fullmatch, paths)):
        return [path.replace("\\", "/") for path in paths]
    return [path for entry in read_labels(file) for path in (entry.path, *entry.others)]
