"""Writing new sets: a folder of images with `labels.txt`, or an LMDB."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import lmdb

from tipc_common.errors import InputError, RunError
from tipc_common.files.datasets import LABEL_FILE

Sample = tuple[bytes, str]  # an encoded image and its label


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """A set appears whole or not at all, and never over existing files."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder; name a new one")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{out.name}.", dir=out.parent))
    try:
        (draft := scratch / "set").mkdir()
        yield draft
        draft.replace(out)
    finally:
        shutil.rmtree(scratch)


def write_folder(out: Path, pngs: Iterable[Sample]) -> int:
    count = 0
    with _new_folder(out) as draft, (draft / LABEL_FILE).open("w", encoding="utf-8") as labels:
        (draft / "images").mkdir()
        for count, (image, label) in enumerate(pngs, 1):
            name = f"images/{count:06d}.png"
            (draft / name).write_bytes(image)
            labels.write(f"{name}\t{label}\n")
    return count


def write_lmdb(out: Path, samples: Iterable[Sample]) -> int:
    count = 0
    numbered = enumerate(samples, 1)
    try:
        with _new_folder(out) as draft, lmdb.open(str(draft), lock=False) as database:
            while chunk := list(islice(numbered, 2000)):
                _make_room(database, [sample for _, sample in chunk])
                with database.begin(write=True) as store:
                    for count, (image, label) in chunk:
                        store.put(b"image-%09d" % count, image)
                        store.put(b"label-%09d" % count, label.encode())
                    store.put(b"num-samples", b"%d" % count)
    except lmdb.Error as error:
        raise RunError(f"cannot write the LMDB {out}: {error}") from None
    return count


def _make_room(database: lmdb.Environment, samples: Sequence[Sample]) -> None:
    """The map grows with the data, as a limit on address space would refuse a huge one."""
    page = database.stat()["psize"]
    used = (database.info()["last_pgno"] + 1) * page
    # At worst each value takes part of one more page, and splits another.
    needed = sum(len(image) + len(label.encode()) + 4 * page for image, label in samples)
    database.set_mapsize((used + needed) // page * page + 256 * page)
