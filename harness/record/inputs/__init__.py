"""What a plan's steps read, as far as can be told without running them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from harness.plan.model import Step, Suite, all_steps
from harness.record import hashing
from harness.record.inputs.paths import PathFinder, Paths

OWN_CODE = Path(__file__).resolve().parents[3]
OWN_PACKAGES = ("harness", "rscan", "tipc_common")
CODE = "code"


class Inputs:
    """The state of the disk when each path was first asked for."""

    def __init__(self, suites: Sequence[Suite], run: Path, import_paths: Iterable[str]) -> None:
        self.suites = suites
        self.steps = all_steps(suites)
        self.run = run
        self.import_paths = [Path(path).absolute() for path in import_paths]
        self._finders: dict[Path, PathFinder] = {}
        self._hashes: dict[Path, str] = {}
        self._paths: dict[str, Paths] = {}
        self._written = {
            s.workspace for s in self.steps if s.driver and s.driver.rewrites_workspace
        }
        self._written |= {s.cwd / s.driver.folder for s in self.steps if s.driver}
        self._holding_written = {path.parent for path in self._written if path}

    def hash(self, path: Path) -> str:
        if path not in self._hashes:
            self._hashes[path] = hashing.quick_hash(path)
        return self._hashes[path]

    def paths(self, step: Step) -> Paths:
        if step.key not in self._paths:
            finder = self._finders.setdefault(step.cwd, PathFinder(step.cwd))
            found = Paths(named=set(step.reads))
            words = ["", *step.argv, *(f"{name}={value}" for name, value in step.env.items())]
            for previous, word in pairwise(words):
                if str(self.run) not in word or " " in word:
                    found.update(finder.of_word(word, previous))
            self._paths[step.key] = self._sorted_out(found)
        return self._paths[step.key]

    def _sorted_out(self, found: Paths) -> Paths:
        every = found.named | found.mentioned | found.outputs
        own = {path for path in every if path.is_relative_to(self.run)}
        outputs = {path for path in every if not self._written.isdisjoint([path, *path.parents])}
        outputs |= found.outputs - found.named
        # A quantised model is written into its float one's folder, which so changes in the run.
        named = found.named - outputs - own - self._holding_written
        return Paths(named, (found.mentioned | found.named) - named - outputs - own, outputs - own)

    @cached_property
    def project_code(self) -> dict[Path, str]:
        """That of the repository, and of the folders in which steps run or scripts lie."""
        folders = {step.cwd for step in self.steps}
        files = {path for folder in folders for path in hashing.tracked_code(folder)}
        scripts = {path for step in self.steps for path in self.paths(step).named}
        folders |= {path.parent for path in scripts if path.suffix == ".py"}
        for folder in folders:
            if folders.isdisjoint(folder.parents):
                files |= hashing.code_below(folder)
        return hashing.file_hashes(files)

    def _code_hash(self) -> str:
        folders = {OWN_CODE / name for name in OWN_PACKAGES} | set(self.import_paths) - {OWN_CODE}
        imported = {path for folder in folders for path in hashing.code_below(folder)}
        hashes = self.project_code | hashing.file_hashes(imported - self.project_code.keys())
        return hashing.short_hash({os.fsdecode(path): value for path, value in hashes.items()})

    @cached_property
    def expectations(self) -> set[Path]:
        goldens = {path for step in self.steps for path in step.goldens}
        return goldens | {suite.tolerances for suite in self.suites if suite.tolerances}

    def hashes(self) -> dict[str, str]:
        """Of the code, and of all that is surely an input."""
        named = {path for step in self.steps for path in self.paths(step).named}
        named |= {path for suite in self.suites for path in (suite.file, *suite.sources)}
        listed = {str(path): self.hash(path) for path in sorted(named | self.expectations)}
        return {CODE: self._code_hash()} | listed

    def revision(self, values: Mapping[str, str]) -> str:
        """Tells runs of the same code and inputs from others, wherever they were checked out."""
        named = {path for step in self.steps for path in self.paths(step).named}
        parts = [hashing.portable(self.hash(path)) for path in named - self.expectations]
        return hashing.short_hash([sorted([*parts, *self.project_code.values()]), values])
