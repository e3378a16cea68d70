"""Reading text files, and writing CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import webencodings

from tipc_common.errors import InputError


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _decoded(content: bytes, path: Path) -> str:
    try:
        text: str = webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    return text


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. Line ends are left as they are."""
    return _decoded(_read_bytes(path, max_bytes), path)


def read_as_utf8(path: Path, max_bytes: int) -> bytes:
    content = _read_bytes(path, max_bytes)
    return content if content.isascii() else _decoded(content, path).encode()


def read_lines(path: Path, max_bytes: int) -> list[str]:
    # str.splitlines would also break at form feeds and U+2028, which a label may hold.
    return re.split(r"\r\n|\r|\n", read_text(path, max_bytes))


def inert(cell: str) -> str:
    """A cell that a spreadsheet will not take for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def encode_csv(text: str) -> bytes:
    """Excel reads UTF-8 only after a byte-order mark; plain ASCII needs none."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(header)
    writer.writerows(rows)
    return encode_csv(buffer.getvalue())
