"""What both ways of isolating share: the files that a step starts from, and those that it left."""

import json
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import trees
from .layer import Layer, flatten, remove_below
from .trees import below

VIEW_FILE = "view.json"
_OWN_PACKAGES = [Path(__file__).parents[2] / name for name in ("harness", "rscan", "tipc_common")]
_LIBRARY = re.compile(r"/(site-packages|dist-packages|lib/python3[.\d]*)/")


class View(NamedTuple):
    """How one step is to see the disk. Its paths hold no links."""

    method: str  # overlay or copy
    scratch: str  # an unused name on this machine
    cwd: str
    project: str
    layer: str  # receives what the step writes
    over: Sequence[str] = ()  # the layers that lie over the user's files, oldest first
    writable: Sequence[str] = ()  # folders of ours, in which it writes directly
    named: Sequence[str] = ()  # other paths that it may write to
    in_place: bool = False  # as it ends, its own changes are made to the real files

    def packed(self) -> str:
        return json.dumps(self._asdict())


class Change(NamedTuple):
    path: Path
    content: Path | None  # None if the path was removed


class Sandbox:
    """`prepare`, then `enter` in the step's process, then `collect` outside it."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.scratch = Path(view.scratch)
        self.inherited = self.scratch / "inherited"  # the layers' files, as one tree
        self.hidden = {
            path for folder in view.over for path in Layer(Path(folder)).paths("removed")
        }

    def prepare(self) -> None:
        self.scratch.mkdir(mode=stat.S_IRWXU, parents=True)
        self.inherited.mkdir()
        for folder in self.view.writable:
            Path(folder).mkdir(parents=True, exist_ok=True)
        flatten([Path(folder) for folder in self.view.over], self.inherited)
        (self.scratch / VIEW_FILE).write_text(self.view.packed())

    def enter(self, words: Sequence[str]) -> list[str]:
        """Returns the words of the command, as they must be given inside."""
        raise NotImplementedError

    def changes(self) -> Iterator[Change]:
        """All that may have changed. A removal comes before what was then written there."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the step's report must say of its isolation."""
        return []

    def discard(self) -> None:
        with suppress(OSError):  # a process that the step left behind may still be writing
            trees.remove(self.scratch)

    def is_hidden(self, path: Path) -> bool:
        return not self.hidden.isdisjoint([path, *path.parents])

    def _before(self, path: Path) -> os.stat_result | None:
        """What the step found at this path."""
        inherited = trees.status_of(below(self.inherited, path))
        return inherited or (None if self.is_hidden(path) else trees.status_of(path))

    def collect(self) -> None:
        layer = Layer(Path(self.view.layer))
        try:
            with layer.editing() as listed:
                removed: set[Path] = set()
                for change in self.changes():
                    self._keep(change, layer, removed)
                listed["removed"] += sorted(removed)
                listed["notes"] = list(dict.fromkeys(listed["notes"] + self.notes()))
            if self.view.in_place:
                self._write_in_place(layer, removed)
            else:
                self._mend_links(layer)
        finally:
            self.discard()

    def _keep(self, change: Change, layer: Layer, removed: set[Path]) -> None:
        path, content = change
        now = content and trees.status_of(content)
        if "__pycache__" in path.parts:
            if content and now and stat.S_ISREG(now.st_mode):
                self._keep_library_bytecode(path, content)
            return
        before = self._before(path) if removed.isdisjoint([path, *path.parents]) else None
        if before and (not now or stat.S_IFMT(before.st_mode) != stat.S_IFMT(now.st_mode)):
            remove_below(layer.files, path)
            removed.add(path)
            before = None
        if not (content and now):
            return
        if stat.S_ISDIR(now.st_mode):
            if not before:
                trees.make_folders(layer.files, path.parent)
                trees.make_folder(layer.stored(path), now)
        elif stat.S_ISREG(now.st_mode) or stat.S_ISLNK(now.st_mode):
            # An overlay copies a file that is merely opened for writing, with its time.
            if before and stamp(before) == stamp(now):
                return
            trees.make_folders(layer.files, path.parent)
            trees.remove(layer.stored(path))
            trees.link_or_copy(content, layer.stored(path))

    def _keep_library_bytecode(self, path: Path, content: Path) -> None:
        """Else every step would compile a fresh installation anew, which takes seconds."""
        source = path.parent.parent / f"{path.name.partition('.')[0]}.py"
        is_ours = any(path.is_relative_to(package) for package in _OWN_PACKAGES)
        is_library = is_ours or _LIBRARY.search(str(path))
        is_installed = path.suffix == ".pyc" and is_library and source.is_file()
        if is_installed and not below(self.inherited, source).exists():
            draft = path.with_name(self.scratch.name)
            with suppress(OSError):
                if is_ours or not path.exists():  # a checkout's goes stale
                    path.parent.mkdir(exist_ok=True)
                    trees.link_or_copy(content, draft)
                    draft.rename(path)

    def _mend_links(self, layer: Layer) -> None:
        """A result file may be a link to a file that the step wrote elsewhere."""
        for folder in self.view.writable:
            for link, status in trees.entries(Path(folder)):
                if stat.S_ISLNK(status.st_mode):
                    stored = layer.stored(self.usual_path(Path(os.path.realpath(link))))
                    if stored.is_file():
                        link.unlink()
                        trees.link_or_copy(stored, link)

    def usual_path(self, seen: Path) -> Path:
        return seen

    def _remove_seen(self, path: Path) -> None:
        """A file that a layer hid from the step is not the one that it meant to remove."""
        if self.is_hidden(path):
            return
        if trees.is_folder(path):
            for child in path.iterdir():
                self._remove_seen(child)
            if not trees.entries(path, 1):
                path.rmdir()
        elif not self._is_replaced(path):
            path.unlink(missing_ok=True)

    def _is_replaced(self, path: Path) -> bool:
        return any(os.path.lexists(Layer(Path(over)).stored(path)) for over in self.view.over)

    def _write_in_place(self, layer: Layer, removed: set[Path]) -> None:
        for path in removed:
            self._remove_seen(path)
        for path, status in layer.written():
            if not stat.S_ISDIR(status.st_mode):
                draft = path.with_name(f".tipc-{os.getpid()}")
                trees.copy(layer.stored(path), draft)
                draft.replace(path)
            elif not path.is_dir():
                path.mkdir(stat.S_IMODE(status.st_mode))


def stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mode, status.st_size, status.st_mtime_ns
