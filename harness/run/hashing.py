"""Hashes of the code and the inputs of a run, by which a resumed run knows that nothing moved."""

import glob
import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from harness.suite.plan import Suite, all_steps
from tipc_common.datasets import walk

OWN_CODE = Path(__file__).resolve().parents[2]
OWN_PACKAGES = ("harness", "rscan", "tipc_common")
# Past these, reading or even listing a data set would hold up the start of every run.
MOST_HASHED_BYTES = 256 << 20
MOST_LISTED_FILES = 200_000
OUTPUT_FOLDERS = ("__pycache__", "output", "reports")


def _files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for folder, children, files in walk(place):
        if "run.json" in files or "pyvenv.cfg" in files:
            children.clear()
            continue
        children[:] = (c for c in children if c[0] != "." and c not in OUTPUT_FOLDERS)
        yield from (Path(folder, f) for f in sorted(files) if f[0] != "." and f != "lock.mdb")


def _digest(files: Iterable[Path], root: Path, by_content: bool) -> str:
    digest = hashlib.sha256()
    for path in files:
        if path != root:
            digest.update(os.fsencode(os.path.relpath(path, root)) + b"\0")
        with suppress(OSError):  # a file that cannot be read counts by its name
            if by_content:
                with path.open("rb") as file:
                    while block := file.read(1 << 20):
                        digest.update(block)
            else:
                digest.update(repr((path.stat().st_size, path.stat().st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def content_hash(place: Path) -> str:
    """Of a file's or a folder's content: the same in any checkout."""
    return _digest(_files(place), place, by_content=True) if place.exists() else "missing"


def input_hash(place: Path) -> str:
    """As `content_hash`, but large inputs count by their files' sizes and times."""
    files = [path for path in islice(_files(place), MOST_LISTED_FILES) if path.is_file()]
    small = len(files) < 1000 and sum(path.stat().st_size for path in files) < MOST_HASHED_BYTES
    return _digest(files, place, by_content=small) if place.exists() else "missing"


def git(folder: Path, *words: str) -> str:
    """Empty outside a repository, or without git."""
    with suppress(OSError):
        done = subprocess.run(["git", "-C", folder, *words], capture_output=True, check=False)
        return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""
    return ""


def _code_hash(folders: Iterable[Path]) -> str:
    """Our own code, and the Python files of the folders in which steps run or scripts lie."""
    files = {path for name in OWN_PACKAGES for path in (OWN_CODE / name).rglob("*.py")}
    for folder in folders:
        files.update(folder.glob("*.py"))
        files.update(p for init in folder.glob("*/__init__.py") for p in init.parent.rglob("*.py"))
        files.update(folder / n for n in git(folder, "ls-files", "-z", ":/*.py").split("\0") if n)
    return _digest(sorted({path.resolve() for path in files}), OWN_CODE, by_content=True)


@cache
def _named_by(word: str, cwd: Path) -> tuple[Path, ...]:
    """What exists at the path that a word, or its part after `=`, may be; or has it as a prefix."""
    for text in (word, word.partition("=")[2]):
        path = Path(os.path.normpath(cwd / text.strip("[]'\"")))
        with suppress(OSError, ValueError):  # most words are no path at all
            if (
                cwd.is_relative_to(path)
                or path.is_relative_to("/dev")
                or path.is_relative_to("/proc")
            ):
                continue
            if path.exists():
                return (path,)
            if "/" in text and (found := sorted(path.parent.glob(f"{glob.escape(path.name)}.*"))):
                return tuple(found)
    return ()


def _config_words(path: Path) -> list[str]:
    """A YAML config names data sets and dictionaries. What it saves is no input."""
    if path.suffix not in (".yml", ".yaml") or not path.is_file():
        return []
    text = path.read_text(errors="replace")
    lines = (line.partition("#")[0] for line in text.splitlines() if "save_" not in line)
    return [word for line in lines for word in re.findall(r"[\w./-]*[./][\w./-]*", line)]


def run_hashes(suites: Sequence[Suite], run_folder: Path) -> dict[str, str]:
    """`code`, and every file or folder that the suites, commands and their configs name."""
    steps = all_steps(suites)
    named = {
        (path, step.cwd) for step in steps for w in step.argv for path in _named_by(w, step.cwd)
    }
    inputs = {path for path, _ in named}
    inputs.update(
        p for config, cwd in named for w in _config_words(config) for p in _named_by(w, cwd)
    )
    inputs.update(path for step in steps for path in step.reads)
    inputs.update(c.golden_file for step in steps for c in step.checks if c.golden_file)
    inputs.update(p for s in suites for p in (s.file, s.tolerances, *s.sources) if p)
    written = {run_folder} | {
        Path(os.path.normpath(step.cwd / step.driver.workspace))
        for step in steps
        if step.driver and step.driver.rewrites_workspace
    }
    kept = sorted(path for path in inputs if written.isdisjoint([path, *path.parents]))
    folders = {step.cwd for step in steps} | {path.parent for path in kept if path.suffix == ".py"}
    return {"code": _code_hash(folders)} | {str(path): input_hash(path) for path in kept}
