"""Writing new sets: a folder of images with `labels.txt`, or an LMDB."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import lmdb

from tipc_common.datasets import LABEL_FILE
from tipc_common.errors import InputError, RunError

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
    count, numbered = 0, enumerate(samples, 1)
    try:
        with _new_folder(out) as draft, lmdb.open(str(draft), 1 << 40, lock=False) as database:
            while chunk := list(islice(numbered, 2000)):
                with database.begin(write=True) as store:
                    for count, (image, label) in chunk:
                        store.put(b"image-%09d" % count, image)
                        store.put(b"label-%09d" % count, label.encode())
                    store.put(b"num-samples", b"%d" % count)
    except lmdb.Error as error:
        raise RunError(f"cannot write the LMDB {out}: {error}") from None
    return count
