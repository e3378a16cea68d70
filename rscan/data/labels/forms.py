"""The forms of label file that are known by their look. Each gives a path and a label a line."""

import csv
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from rscan.data.images.decode import SUFFIXES
from tipc_common.errors import InputError

IMAGE = rf"(?i:{'|'.join(map(re.escape, SUFFIXES))})"
PATH_COLUMNS = "filename file image img path name imagename imgname imagepath imgpath filepath"
LABEL_COLUMNS = "words word label labels text gt groundtruth transcription annotation identity"
DELIMITERS = "\t,;|"
_ICDAR = re.compile(rf'(.+?{IMAGE}),\s+"(.*)"')
_MJSYNTH = re.compile(r"((?:.*[/\\])?\d+_(.+)_(\d+)\.jpg)(?:(\s)\s*\3)?")
_BOXES = re.compile(r'\[\s*\{.*"(points|transcription)"\s*:|^\s*(-?\d+(\.\d+)?\s*,\s*){8}')


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    line: int
    path: str
    label: str


class LineError(InputError):
    def __init__(self, line: Line, problem: str) -> None:
        super().__init__(f"{line.number}: {problem}")


def refuse_boxes(line: Line) -> None:
    if _BOXES.search(line.text[:2000]):
        raise LineError(
            line,
            "these are detection labels, with the boxes of whole pictures. Recognition needs a "
            "cropped word and its text a line, as in PPOCRLabel's rec_gt.txt",
        )


def json_lines(lines: Sequence[Line]) -> list[Row] | None:
    if not re.match(r'\s*\{\s*"', lines[0].text):
        return None
    rows = []
    for line in lines:
        try:
            record = json.loads(line.text)
            row = Row(line.number, record["filename"], record["text"])
        except (ValueError, KeyError, TypeError, RecursionError):
            row = None
        if not (row and isinstance(row.path, str) and isinstance(row.label, str)):
            raise LineError(line, 'expected {"filename": "...", "text": "..."}')
        rows.append(row)
    return rows


def icdar(lines: Sequence[Line]) -> list[Row] | None:
    """`word_1.png, "Text"`, with a backslash before each quote within."""
    if not _ICDAR.fullmatch(lines[0].text.strip()):
        return None
    rows = []
    for line in lines:
        if not (found := _ICDAR.fullmatch(line.text.strip())):
            raise LineError(line, 'the first line has ICDAR\'s form, path, "label", and this not')
        rows.append(Row(line.number, found[1], re.sub(r'\\(["\\])', r"\1", found[2])))
    return rows


def mjsynth(lines: Sequence[Line]) -> list[Row] | None:
    """The word is in the file's name, before its number in the lexicon, which the line repeats."""
    rows = []
    numbers: dict[str, str] = {}
    for line in lines:
        found = _MJSYNTH.fullmatch(line.text.strip())
        # Names such as 1_plate_123.jpg and 2_plate_456.jpg have true numbers for labels.
        if not found or numbers.setdefault(found[2], found[3]) != found[3]:
            return None
        rows.append(Row(line.number, found[1], found[2]))
    return rows


def _column(header: Sequence[str], names: str) -> int | None:
    cells = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
    return next((cells.index(name) for name in names.split() if name in cells), None)


def with_header(lines: Sequence[Line], delimiter: str) -> list[Row] | None:
    """The header says which columns count, so there may be others, in any order."""
    for between in (delimiter, *DELIMITERS, " "):
        header = lines[0].text.split(between)
        path = _column(header, PATH_COLUMNS)
        label = _column(header, LABEL_COLUMNS)
        if path is not None and label is not None:
            break
    else:
        return None
    if (path, label, len(header)) == (0, 1, 2):
        return delimited(lines[1:], between)
    rows = []
    for line in lines[1:]:
        cells = next(csv.reader([line.text], delimiter=between[0]))
        if not max(path, label) < len(cells) or any(cells[len(header) :]):
            raise LineError(line, f"it has {len(cells)} columns, and the header {len(header)}")
        rows.append(Row(line.number, cells[path].strip(), cells[label].strip()))
    return rows


_SPACED = re.compile(rf"(.+?{IMAGE}|\[\s*\".*?\"\s*\])\s+(.+)")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def _cells(line: Line, delimiter: str) -> Row:
    path, found, label = line.text.lstrip(" ").partition(delimiter)
    if not (found and label.strip()) and (spaced := _SPACED.fullmatch(line.text.strip())):
        return Row(line.number, spaced[1], spaced[2])
    if not found or not path.strip():
        between = "a tab" if delimiter == "\t" else repr(delimiter)
        raise LineError(
            line,
            f"expected an image path, {between} and a label, found {line.text[:60]!r}. "
            "A config's `delimiter`, or --delimiter, names another separator",
        )
    split = not delimiter.isspace() and delimiter in label and not _QUOTED.fullmatch(label.strip())
    if split or "\t" in label.strip():
        raise LineError(line, "more than two columns; quote a label that holds the separator")
    return Row(line.number, path.strip(), label.strip())


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _quoted_by_spreadsheet(rows: Sequence[Row], delimiter: str) -> bool:
    """Spreadsheets wrap cells that hold a quote or a comma in quotes; a label may have its own."""
    if any(_QUOTED.fullmatch(row.path) for row in rows):
        return True
    quoting = [row for row in rows if '"' in row.label]
    inner = [row.label[1:-1] for row in quoting]
    needed = all(re.search(f'[",;]|{re.escape(delimiter)}', text) for text in inner)
    if not (quoting and all(_QUOTED.fullmatch(row.label) for row in quoting)):
        return False
    if delimiter in ",;" or (needed and any('"' in text or delimiter in text for text in inner)):
        return True
    if not needed:
        return False
    number, _, label = quoting[0]
    raise LineError(
        Line(number, label),
        f"the quotes in {label} may be the label's or a spreadsheet's. "
        f'Remove them, or write ""{label}"" to keep them',
    )


def delimited(lines: Sequence[Line], delimiter: str) -> list[Row]:
    """In place of the default tab, the sign that follows the first path separates."""
    if lines and delimiter == "\t" and "\t" not in lines[0].text.strip():
        found = re.match(rf'(?!\[)(?:(?!{IMAGE}\s).)+?{IMAGE}"?([,;|])', lines[0].text)
        delimiter = found[1] if found else delimiter
    rows = [_cells(line, delimiter) for line in lines]
    if _quoted_by_spreadsheet(rows, delimiter):
        return [Row(number, _unquoted(path), _unquoted(label)) for number, path, label in rows]
    return rows
