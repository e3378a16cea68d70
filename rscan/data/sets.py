"""Sets of images, labelled or not. Opening one reads no image."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import lmdb
import numpy as np

from rscan.config.schema import DatasetSection
from rscan.data.image_files import named_images
from rscan.data.images.decode import decode_image, read_file
from rscan.data.labels import Entry, read_labels
from tipc_common.errors import InputError
from tipc_common.files.datasets import LABEL_FILE, LMDB_FILE, find_sets, folders_holding


@dataclass(frozen=True)
class Record:
    """One sample as stored. `content` is the encoded image, or the file that holds it."""

    id: str
    origin: str  # for messages: where to find the sample
    label: str | None
    content: bytes | Path
    defect: str = ""
    others: tuple[Path, ...] = ()  # further images of its label, for a training to choose from

    def encoded(self) -> bytes:
        if self.defect:
            raise InputError(self.defect)
        return read_file(self.content) if isinstance(self.content, Path) else self.content

    def image(self) -> np.ndarray:
        return decode_image(self.encoded())


class Part(Protocol):
    def __len__(self) -> int: ...

    def records(self, indices: Sequence[int]) -> list[Record]: ...


class LabelFile:
    def __init__(
        self, file: Path, root: Path, delimiter: str = "\t", one_image_a_line: bool = False
    ) -> None:
        """A line's images are a sample each, unless one of them is to be chosen."""
        if not root.is_dir():
            raise InputError(f"no data folder {root}")
        self.file = file
        self.root = root
        self.entries = read_labels(file, delimiter)
        if not one_image_a_line and any(entry.others for entry in self.entries):
            self.entries = [
                Entry(line, path, label)
                for line, first, label, others in self.entries
                for path in (first, *others)
            ]

    def __len__(self) -> int:
        return len(self.entries)

    def _record(self, entry: Entry) -> Record:
        origin = f"{self.file}:{entry.line}: {entry.path}"
        others = tuple(self.root / path for path in entry.others)
        return Record(entry.path, origin, entry.label, self.root / entry.path, others=others)

    def records(self, indices: Sequence[int]) -> list[Record]:
        return [self._record(self.entries[index]) for index in indices]


class Database:
    # The library refuses to have one database open twice in a process.
    _one_at_a_time = threading.Lock()

    def __init__(self, folder: Path, id_prefix: str = "") -> None:
        self.folder = folder
        self.id_prefix = id_prefix
        with self._opened() as store:
            count = (store.get(b"num-samples") or b"").strip()
            if not count.isdigit() or int(count) == 0:
                raise InputError(f"the LMDB {folder} has no positive count under num-samples")
            self.count = int(count)
            if store.get(b"image-%09d" % (self.count + 1)) is not None:
                raise InputError(f"the LMDB {folder} holds more than its num-samples, {self.count}")
            for kind in (b"image", b"label"):
                if store.get(key := b"%s-%09d" % (kind, self.count)) is None:
                    raise InputError(
                        f"the LMDB {folder} counts {self.count} samples but lacks {key.decode()}"
                    )

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """Closing after each batch unmaps the pages read, so memory stays flat."""
        # The least map size stands for the data's own. Writers often record a terabyte.
        options = {"readonly": True, "lock": False, "readahead": False, "map_size": 1}
        try:
            with self._one_at_a_time, lmdb.open(str(self.folder), **options) as database:
                pages = database.info()["last_pgno"] + 1
                page_bytes = database.stat()["psize"]
                if (self.folder / LMDB_FILE).stat().st_size < pages * page_bytes:
                    raise InputError(f"the LMDB {self.folder} is cut short; copy it again")
                with database.begin() as store:
                    yield store
        except lmdb.Error as error:
            raise InputError(f"cannot read the LMDB {self.folder}: {error}") from None

    def __len__(self) -> int:
        return self.count

    def records(self, indices: Sequence[int]) -> list[Record]:
        with self._opened() as store:
            return [self._record(store, index + 1) for index in indices]

    def _record(self, store: Any, number: int) -> Record:
        key = f"image-{number:09d}"
        image = store.get(key.encode())
        label = store.get(b"label-%09d" % number)
        names = self.id_prefix + key, f"{self.folder}: {key}"
        if image is None or label is None:
            missing = "image" if image is None else "label"
            raise InputError(f"the LMDB {self.folder} lacks the key {missing}-{number:09d}")
        try:
            return Record(*names, label.decode(), image)
        except UnicodeDecodeError:
            return Record(*names, "", image, "the label is not UTF-8")


class ImageFiles:
    """Unlabelled images."""

    def __init__(self, places: Sequence[Path]) -> None:
        self.files = list(named_images(places))

    def __len__(self) -> int:
        return len(self.files)

    def records(self, indices: Sequence[int]) -> list[Record]:
        chosen = (self.files[index] for index in indices)
        return [Record(name, str(path), None, path) for name, path in chosen]


class Dataset:
    """Several parts under one numbering, each with the share of it that an epoch takes."""

    def __init__(self, parts: Sequence[Part], shares: Sequence[float] = ()) -> None:
        self.parts = parts
        self.shares = shares if len(shares) == len(parts) else list(shares or [1.0]) * len(parts)
        self.starts = np.cumsum([0, *map(len, parts)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def records(self, indices: Sequence[int] | np.ndarray) -> list[Record]:
        wanted = np.asarray(indices)
        owners = np.searchsorted(self.starts, wanted, side="right") - 1
        found = {
            owner: iter(
                self.parts[owner].records((wanted[owners == owner] - self.starts[owner]).tolist())
            )
            for owner in set(owners.tolist())
        }
        return [next(found[owner]) for owner in owners.tolist()]

    def sampled(self, count: int) -> "Dataset":
        """At most this many samples, evenly spread."""
        indices = np.linspace(0, len(self) - 1, min(len(self), count)).astype(int)
        return Dataset([_Selection(self, indices)])

    def spans(self, size: int) -> Iterator[range]:
        return (range(at, min(at + size, len(self))) for at in range(0, len(self), size))

    def __iter__(self) -> Iterator[Record]:
        return (record for span in self.spans(256) for record in self.records(span))


@dataclass(frozen=True)
class _Selection:
    whole: Dataset
    indices: np.ndarray

    def __len__(self) -> int:
        return len(self.indices)

    def records(self, indices: Sequence[int]) -> list[Record]:
        return self.whole.records(self.indices[list(indices)])


def _part(folder: Path, root: Path, one_image_a_line: bool = False) -> Part:
    if (folder / LMDB_FILE).exists():
        return Database(folder, "" if folder == root else f"{folder.relative_to(root).as_posix()}/")
    return LabelFile(folder / LABEL_FILE, folder, one_image_a_line=one_image_a_line)


def set_folders(place: Path) -> list[Path]:
    is_set = (place / LMDB_FILE).exists() or (place / LABEL_FILE).exists()
    return [place] if is_set else find_sets(place)


def open_place(place: Path, data_dir: Path | None = None, delimiter: str | None = None) -> Dataset:
    """A label file, a set's folder, or else all the sets below a folder.

    `data_dir` is where a label file's paths start, if not beside it.
    """
    if place.is_file() or data_dir or delimiter:
        file = place / LABEL_FILE if place.is_dir() else place
        return Dataset([LabelFile(file, data_dir or file.parent, delimiter or "\t")])
    return Dataset([_part(folder, place) for folder in set_folders(place)])


def open_configured(section: DatasetSection, one_image_a_line: bool = False) -> Dataset:
    root = Path(section.data_dir)
    if section.name == "SimpleDataSet":
        files = map(Path, section.label_file_list)
        parts: list[Part] = [LabelFile(f, root, section.delimiter, one_image_a_line) for f in files]
        return Dataset(parts, section.ratio_list)
    if section.name == "FolderDataSet":
        if root.is_file():
            return Dataset(
                [LabelFile(root, root.parent, "\t", one_image_a_line)], section.ratio_list
            )
        parts = [_part(folder, root, one_image_a_line) for folder in set_folders(root)]
        return Dataset(parts, section.ratio_list)
    if not root.is_dir():
        raise InputError(f"no data folder {root}")
    databases = [_part(folder, root) for folder in folders_holding(root, LMDB_FILE)]
    if not databases:
        raise InputError(f"no LMDB ({LMDB_FILE}) at or below {root}")
    return Dataset(databases, section.ratio_list)
