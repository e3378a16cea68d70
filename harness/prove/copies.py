"""Copies of the project, in which faults are planted and steps run. The original is only read."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from harness.plan import find_suites, make_plan
from harness.plan.model import Request, Step, Suite, all_steps
from harness.record.hashing import RUN_FILE, git
from tipc_common.errors import InputError

MAX_BYTES = 4 << 30
MAX_FILES = 200_000
_NOT_COPIED = (".git", "node_modules", ".mypy_cache", ".ruff_cache")
_OWN_FOLDERS = {RUN_FILE, "proof.json", "pyvenv.cfg"}  # files that mark a folder as no input
_MTIMES = count(1_000_000_000, 2)


def import_root(file: Path) -> Path:
    """The folder from which Python finds the package that holds this file."""
    folder = file.parent
    while (folder / "__init__.py").exists():
        folder = folder.parent
    return folder


def project_root(request: Request, suites: Sequence[Suite]) -> Path:
    """The repository, or else the folder, that holds the suites and the places where steps run."""
    places = [*(step.cwd for step in all_steps(suites)), *(suite.file.parent for suite in suites)]
    root = Path(os.path.commonpath([place.resolve() for place in places]))
    if root == Path(root.anchor):
        raise InputError("the suites and their steps share no folder; prove them one at a time")
    if top := git(root, "rev-parse", "--show-cdup"):
        return Path(os.path.normpath(root / top))
    caller = Path(request.cwd)
    return caller if root.is_relative_to(caller) and caller != Path.home() else root


def _listing(folder: Path, skipped: Iterable[Path] = ()) -> Iterator[Path]:
    """Files, links and folders, each folder before what it holds."""
    left_out = set(skipped)
    for place, folders, files in os.walk(folder):
        if place != str(folder) and _OWN_FOLDERS & set(files):
            folders.clear()
            continue
        folders[:] = [n for n in folders if n not in _NOT_COPIED and Path(place, n) not in left_out]
        yield from (Path(place, name) for name in (*folders, *files) if name not in _NOT_COPIED)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_dir():
        target.mkdir(exist_ok=True)
    elif source.is_file():
        shutil.copy2(source, target)


class ProjectCopy:
    """It mirrors absolute paths below its folder, so that relative ones between them still hold."""

    def __init__(self, folder: Path, roots: Sequence[Path], import_roots: Sequence[Path]) -> None:
        self.folder = folder
        self.roots = roots
        self.import_roots = import_roots
        self._state: dict[Path, tuple[int, int]] = {}

    def path(self, original: Path) -> Path:
        inside = any(original.is_relative_to(root) for root in self.roots)
        return self.folder / original.relative_to(original.anchor) if inside else original

    def original(self, copied: Path) -> Path:
        return Path(copied.anchor, copied.relative_to(self.folder))

    def fill(self, skipped: Iterable[Path]) -> None:
        paths = []
        size = 0
        for path in (path for root in self.roots for path in _listing(root, skipped)):
            paths.append(path)
            size += path.lstat().st_size
            if size > MAX_BYTES or len(paths) > MAX_FILES:
                raise InputError(
                    f"the project is too large to copy, at {path.parent}: the limit is "
                    f"{MAX_BYTES >> 30} GB in {MAX_FILES:,} files. Move data out, and link to it"
                )
        for path in paths:
            if path.is_symlink():  # one that stays within the project must stay within the copy
                self.path(path).parent.mkdir(parents=True, exist_ok=True)
                self.path(path).symlink_to(self.path(path.resolve()))
            else:
                _copy(path, self.path(path))
        self._link_surroundings()

    def _link_surroundings(self) -> None:
        """So that a path such as ../data leads where it did."""
        for root in self.roots:
            for parent in list(root.parents)[:2]:
                mirror = self.folder / parent.relative_to(parent.anchor)
                for name in os.listdir(parent) if os.access(parent, os.R_OK) else ():  # noqa: PTH208
                    if not os.path.lexists(mirror / name):
                        (mirror / name).symlink_to(parent / name)

    def _stats(self) -> dict[Path, tuple[int, int]]:
        paths = (path for root in self.roots for path in _listing(self.path(root)))
        return {
            path: (0, 0) if path.is_dir() else (path.lstat().st_size, path.lstat().st_mtime_ns)
            for path in paths
            if "__pycache__" not in path.parts
        }

    def clone(self, folder: Path) -> "ProjectCopy":
        shutil.copytree(self.folder, folder, symlinks=True)
        clone = ProjectCopy(folder, self.roots, self.import_roots)
        for path in (path for root in self.roots for path in _listing(clone.path(root))):
            if path.is_symlink() and (target := path.readlink()).is_relative_to(self.folder):
                path.unlink()
                path.symlink_to(folder / target.relative_to(self.folder))
        clone._state = clone._stats()
        return clone

    def write(self, original: Path, source: str) -> None:
        path = self.path(original)
        if not path.resolve().is_relative_to(self.folder):
            raise InputError(f"{original} is reached through a link, and cannot be copied")
        path.write_text(source, encoding="utf-8")
        stamp = next(_MTIMES)  # Python's cache tells versions of a file by size and second
        os.utime(path, (stamp, stamp))

    def restore(self, pristine: "ProjectCopy") -> None:
        """Undo a fault, and all that the steps wrote under it."""
        now = self._stats()
        for path in (path for path in now if now[path] != self._state.get(path)):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        for path in (path for path in self._state if not os.path.lexists(path)):
            _copy(pristine.folder / path.relative_to(self.folder), path)

    def _text(self, text: str) -> str:
        """Absolute paths into the project lead into the copy, unless it has no such file."""
        for root in self.roots:
            start = text.find(f"{root}/")
            if start < 0 or str(self.folder) in text:
                continue
            path = Path(text[start:])
            if os.path.lexists(self.path(path)) or not path.exists():
                return text.replace(f"{root}/", f"{self.path(root)}/")
        return text

    def plan(self, request: Request, run: Path) -> list[Suite]:
        files = [path for given in request.suites for path in find_suites(given, request)]
        here = replace(
            request,
            suites=tuple(str(self.path(path.parent.resolve()) / path.name) for path in files),
            cwd=str(self.path(Path(request.cwd))),
        )
        inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)

        def moved(step: Step) -> Step:
            env = {name: self._text(value) for name, value in step.env.items()}
            stated = env["PYTHONPATH"].split(os.pathsep) if "PYTHONPATH" in env else []
            callers = [] if stated else [self.path(Path(p).absolute()) for p in inherited if p]
            first = [self.folder / root.relative_to(root.anchor) for root in self.import_roots]
            env["PYTHONPATH"] = os.pathsep.join(map(str, [*first, *stated, *callers]))
            argv = tuple(map(self._text, step.argv))
            inside = step.cwd.is_relative_to(self.folder)
            cwd = step.cwd if inside else self.path(step.cwd.resolve())
            return replace(step, argv=argv, env=env, cwd=cwd)

        return [replace(s, steps=tuple(map(moved, s.steps))) for s in make_plan(here, run)]
