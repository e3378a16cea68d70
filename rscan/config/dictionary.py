"""A dictionary file, with the class numbers that PaddleOCR gives its lines."""

from pathlib import Path, PurePosixPath

from rscan.config.charset import DICT90, Charset
from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

BUILT_IN_PATH = "ppocr/utils/dict90.txt"
MAX_BYTES = 4 << 20
MAX_ENTRY_LENGTH = 32


def load_charset(path: str, use_space: bool) -> Charset:
    """`use_space` adds a class, even if the file lists a space too."""
    file = Path(path.replace("\\", "/"))
    built_in = PurePosixPath(file) == PurePosixPath(BUILT_IN_PATH) and not file.exists()
    entries = list(DICT90) if built_in else _read_entries(file)
    return Charset.of([*entries, " "] if use_space else entries)


def _entry(line: str, lines: set[str]) -> str:
    """Without stray blanks, unless the bare entry has a line of its own."""
    bare = line.strip(" \t")
    if bare in ('""""', '","'):  # how a spreadsheet saves these two
        return bare[1]
    return bare if bare and bare not in lines else line


def _read_entries(path: Path) -> list[str]:
    lines = read_lines(path, MAX_BYTES)
    if all(line.endswith("\t") for line in lines if line):  # a spreadsheet's empty second column
        lines = [line.rstrip("\t") for line in lines]
    for number, line in enumerate(lines, 1):
        if line.isspace() and len(line) > 1:
            raise InputError(f"{path}:{number}: leave one space for a space entry, or else none")
        if len(line.strip()) > MAX_ENTRY_LENGTH or "\t" in line.strip():
            raise InputError(f"{path}:{number}: {line[:40]!r} is no entry of a dictionary")
    present = set(lines)
    entries = [_entry(line, present) for line in lines]
    filled = list(filter(None, entries))
    if not filled:
        raise InputError(f"{path} lists no characters")
    # PaddleOCR gives an empty line a class. That is kept to in the irregular dictionaries that it
    # ships; in a plain list of characters, or a double-spaced one, an empty line is an accident.
    plain = len("".join(filled)) == len(set(filled))
    if plain or len(entries) >= 2 * len(filled) - 1:
        return filled
    while not entries[-1]:
        entries.pop()
    return entries
