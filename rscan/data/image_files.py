"""The images that files, folders and list files stand for, each under an id of its own."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rscan.data.images.decode import SUFFIXES
from rscan.data.labels import read_image_list
from tipc_common.errors import InputError, some
from tipc_common.files.datasets import walk

log = logging.getLogger(__name__)

LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv", ".tsv", ".jsonl")
UNSUPPORTED = (".heic", ".heif", ".avif", ".jp2", ".jxl", ".pdf", ".svg", ".psd")

Named = tuple[str, Path]


def _below(folder: Path) -> list[Named]:
    paths = []
    for place, folders, files in walk(folder):
        folders[:] = (name for name in folders if not name.startswith((".", "__MACOSX")))
        paths += [Path(place, name) for name in sorted(files) if not name.startswith(".")]
    if others := [path for path in paths if path.suffix.lower() in UNSUPPORTED]:
        log.warning(
            "%d files of formats that rscan cannot read are left out: %s", len(others), some(others)
        )
    images = [path for path in paths if path.suffix.lower() in SUFFIXES]
    if not images:
        raise InputError(f"no images in {folder} (looked for {' '.join(SUFFIXES)})")
    return [(path.relative_to(folder).as_posix(), path) for path in images]


def _of_place(place: Path) -> list[Named]:
    if not place.exists():
        raise InputError(f"no image or folder {place}")
    if place.is_dir():
        return _below(place)
    if place.suffix.lower() not in LIST_SUFFIXES:
        return [(str(place), place)]
    names = read_image_list(place)
    # As `find` writes them, a list's paths start where it was made and not where it lies.
    from_here = not (place.parent / names[0]).exists() and Path(names[0]).exists()
    return [(name, Path(name) if from_here else place.parent / name) for name in names]


def named_images(places: Sequence[Path]) -> Iterator[Named]:
    """An id is the path within its folder or list. Where two share one, it is the whole path."""
    found = [named for place in places for named in _of_place(place)]
    uses = Counter(name for name, _ in found)
    seen: Counter[str] = Counter()
    for name, path in found:
        unique = name if uses[name] == 1 else str(path)
        seen[unique] += 1
        yield unique if seen[unique] == 1 else f"{unique}#{seen[unique]}", path
