"""The files that a finished step wrote outside its results folder."""

import os
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.isolation import trees
from harness.isolation.layer import Layer
from harness.plan.model import Step, written_folder

MAX_SCANNED_ENTRIES = 20_000
IN_PLACE = "in_place"  # the key under which a layer lists files that lie at their usual paths
Place = Literal["project", "run", "home", "temp", "elsewhere"]


@dataclass(frozen=True)
class WrittenFile:
    # The same in any checkout: `out/a.pt` from the step's cwd, `RUN/a`, `~/a`, `$TMPDIR/a` or `/a`.
    name: str
    place: Place
    path: Path  # as the step saw it, without links
    stored: Path  # where its content is now
    certain: bool  # False if it only changed while the step ran in place, perhaps beside others


def project_of(cwd: Path) -> Path:
    """The repository that holds the folder, or else the folder."""
    cwd = cwd.resolve()
    above = (p for p in (cwd, *cwd.parents) if not Path.home().is_relative_to(p))
    return next((folder for folder in above if (folder / ".git").exists()), cwd)


def note_written_in_place(step: Step, run: Path, began_ns: int) -> None:
    """No sandbox saw this step's writes, so they are told by their times."""
    if step.workspace:
        found = trees.walk(step.workspace.resolve()) if step.stage in ("train", "export") else ()
    elif step.driver:
        return
    else:
        found = trees.work_files(project_of(step.cwd), MAX_SCANNED_ENTRIES, run)
    changed = [
        path
        for path, status in found
        if stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= began_ns
        if "__pycache__" not in path.parts
    ]
    if changed:
        with Layer(written_folder(run, step.key)).editing() as changes:
            changes[IN_PLACE] = changed


def _links_out(project: Path) -> Iterator[tuple[Path, Path]]:
    """The project's links near its top, such as `output` to a large disk, with their targets."""
    top = trees.entries(project, trees.MAX_ENTRIES_IN_FOLDER)
    folders = (path for path, status in top if stat.S_ISDIR(status.st_mode))
    for path, status in top + [entry for folder in folders for entry in trees.entries(folder, 100)]:
        if stat.S_ISLNK(status.st_mode):
            target = Path(os.path.realpath(path))
            if not project.is_relative_to(target):
                yield target, path


def written_files(run: Path, step: Step) -> list[WrittenFile]:
    """Its own, and not those of the steps that it needs. Bytecode is left out.

    Of a step that ran in place, they are known if it is watched or a classic config's.
    """
    layer = Layer(written_folder(run, step.key))
    found = {
        p: layer.stored(p) for p, status in layer.written() if not stat.S_ISDIR(status.st_mode)
    }
    found = found or {path: path for path in layer.paths(IN_PLACE)}
    if not found:
        return []
    cwd = step.cwd.resolve()
    project = project_of(cwd)
    in_project = [(project, project), *sorted(_links_out(project))]
    scratch: list[tuple[Path, Place, str]] = [
        (Path.home().resolve(), "home", "~"),
        (Path(tempfile.gettempdir()).resolve(), "temp", "$TMPDIR"),
    ]
    places: list[tuple[Path, Place, str]] = [
        (run.resolve(), "run", "RUN"),
        *((real, "project", os.path.relpath(shown, cwd)) for real, shown in in_project),
        *sorted(scratch, reverse=True),  # either may lie within the other
        (trees.ROOT, "elsewhere", "/"),
    ]

    def described(path: Path, stored: Path) -> WrittenFile:
        folder, place, start = next(entry for entry in places if path.is_relative_to(entry[0]))
        name = Path(start, path.relative_to(folder))
        shown = os.path.relpath(cwd / name, cwd) if place == "project" else str(name)
        return WrittenFile(shown, place, path, stored, stored != path or bool(step.workspace))

    return [described(*pair) for pair in sorted(found.items())]


def results_among_written(run: Path, step: Step) -> dict[str, Path]:
    """Where each is stored, by its name. Caches and scratch files lie outside the project."""
    files = written_files(run, step)
    return {file.name: file.stored for file in files if file.place == "project" and file.certain}
