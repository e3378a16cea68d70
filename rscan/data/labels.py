"""Label files: `path<TAB>label`, `path label`, or JSON Lines."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from rscan.data.images.decode import SUFFIXES
from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

MAX_BYTES = 2 << 30
MAX_LINE_LENGTH = 10_000
_SPACED = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, SUFFIXES))}))\s+(.+)", re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


class Entry(NamedTuple):
    line: int
    path: str
    label: str


def read_labels(file: Path, delimiter: str = "\t") -> list[Entry]:
    entries = list[Entry]()
    as_json = False
    for number, line in enumerate(read_lines(file, MAX_BYTES), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"{file}:{number}: over the limit of {MAX_LINE_LENGTH:,} characters")
        line = line.removeprefix("\ufeff")  # files joined with cat keep each one's mark
        if not line.replace(delimiter, "").strip():
            continue
        if not entries:
            as_json = re.match(r'\s*\{\s*"', line) is not None
        try:
            entries.append(Entry(number, *(_json(line) if as_json else _cells(line, delimiter))))
        except InputError as error:
            raise InputError(f"{file}:{number}: {error}") from None
    if not entries:
        raise InputError(f"{file} lists no images")
    if not as_json and _quoted_by_spreadsheet(file, entries, delimiter):
        entries = [Entry(n, _unquoted(path), _unquoted(label)) for n, path, label in entries]
    return [entry._replace(path=entry.path.replace("\\", "/")) for entry in entries]


def _json(line: str) -> tuple[str, str]:
    try:
        record = json.loads(line)
        path = record["filename"]
        label = record["text"]
    except (ValueError, KeyError, TypeError, RecursionError):
        path = label = None
    if not (isinstance(path, str) and isinstance(label, str)):
        raise InputError('expected {"filename": "...", "text": "..."}')
    return path, label


def _cells(line: str, delimiter: str) -> tuple[str, str]:
    path, found, label = line.lstrip(" ").partition(delimiter)
    if not (found and label.strip()) and (spaced := _SPACED.fullmatch(line.strip())):
        return spaced[1], spaced[2]
    if not found or not path.strip():
        between = "a tab" if delimiter == "\t" else repr(delimiter)
        raise InputError(
            f"expected an image path, {between} and a label, found {line[:60]!r}. "
            "A config's `delimiter`, or --delimiter of `data pack`, names another separator"
        )
    split = not delimiter.isspace() and delimiter in label and not _QUOTED.fullmatch(label.strip())
    if split or "\t" in label.strip():
        raise InputError("more than two columns; quote a label that holds the separator")
    return path.strip(), label.strip()


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _quoted_by_spreadsheet(file: Path, entries: list[Entry], delimiter: str) -> bool:
    """Spreadsheets wrap cells that hold a quote or a comma in quotes; a label may have its own."""
    if any(_QUOTED.fullmatch(entry.path) for entry in entries):
        return True
    quoting = [entry for entry in entries if '"' in entry.label]
    inner = [entry.label[1:-1] for entry in quoting]
    needed = all(re.search(f'[",;]|{re.escape(delimiter)}', text) for text in inner)
    if not (quoting and needed and all(_QUOTED.fullmatch(entry.label) for entry in quoting)):
        return False
    if any('"' in text or delimiter in text for text in inner):
        return True
    line, _, label = quoting[0]
    raise InputError(
        f"{file}:{line}: the quotes in {label} may be the label's or a spreadsheet's. "
        f'Remove them, or write ""{label}"" to keep them'
    )
