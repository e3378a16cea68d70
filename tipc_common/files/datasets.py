"""Finding labelled sets by their folder layout."""

import os
from collections.abc import Iterator
from pathlib import Path

from tipc_common.errors import InputError

LABEL_FILE = "labels.txt"
LMDB_FILE = "data.mdb"
LAYOUT = (
    f"A set is a folder that holds an LMDB ({LMDB_FILE}), or a {LABEL_FILE} "
    "of lines `image path<TAB>label`"
)


def walk(root: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """As os.walk, but in order, and following each link once."""
    visited = set()
    for folder, children, files in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        children.sort()
        yield folder, children, files


def folders_holding(root: Path, *names: str) -> Iterator[Path]:
    """Folders at or below `root` with one of these files."""
    return (Path(folder) for folder, _, files in walk(root) if any(n in files for n in names))


def find_sets(root: Path) -> list[Path]:
    if not root.is_dir():
        raise InputError(f"no folder {root}. {LAYOUT}")
    sets = list(folders_holding(root, LABEL_FILE, LMDB_FILE))
    if not sets:
        raise InputError(f"no labelled set at or below {root}. {LAYOUT}")
    return sets
