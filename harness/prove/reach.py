"""Which step executes which line, by coverage.py."""

import configparser
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import coverage

from harness.plan.model import Step
from harness.probe import COVERAGE_VARIABLE
from harness.prove.copies import ProjectCopy
from harness.prove.faults import Edit

SLOWDOWN = 5


def measured(step: Step, copy: ProjectCopy, folder: Path) -> Step:
    """The step, with every Python that it starts writing its lines below the folder."""
    own = folder / step.key
    own.mkdir(parents=True)
    settings = configparser.ConfigParser(interpolation=None)
    settings["run"] = {
        "data_file": str(own / "lines"),
        "include": f"{copy.folder}/*",
        "parallel": "true",
        "patch": "_exit, fork",
        "disable_warnings": "no-data-collected, already-imported, no-ctracer",
    }
    with (own / "settings").open("w") as file:
        settings.write(file)
    variables = {
        "COVERAGE_PROCESS_START": str(own / "settings"),
        COVERAGE_VARIABLE: coverage.__file__,
    }
    return replace(step, env={**step.env, **variables}, timeout_s=step.timeout_s * SLOWDOWN)


@dataclass
class Reach:
    steps: dict[Path, dict[int, set[str]]] = field(default_factory=dict)  # by file, then by line

    @classmethod
    def read(cls, steps: Iterable[Step], copy: ProjectCopy, folder: Path) -> "Reach":
        reach = cls()
        for step in steps:
            for path in (folder / step.key).glob("lines.*"):
                data = coverage.CoverageData(path)
                data.read()
                for name in data.measured_files():
                    for line in data.lines(name) or ():
                        lines = reach.steps.setdefault(copy.original(Path(name)), defaultdict(set))
                        lines[line].add(step.key)
        return reach

    def of(self, file: Path, lines: Iterable[int]) -> set[str]:
        by_line = self.steps.get(file, {})
        return {key for line in lines for key in by_line.get(line, ())}

    def of_edit(self, edit: Edit) -> set[str]:
        """Every step that imports a module runs its constants, but few use each."""
        importers = self.of(edit.file, edit.lines)
        if not edit.constant:
            return importers
        users = set()
        for file in self.steps:
            text = file.read_text(errors="replace") if file.is_file() else ""
            if re.search(rf"\b{edit.constant}\s+as\b", text):
                return importers
            for number, line in enumerate(text.split("\n") if edit.constant in text else (), 1):
                defines = file == edit.file and number in edit.lines
                if edit.constant in line and not defines and not line.startswith("from "):
                    # A line within a statement may not be listed itself.
                    users |= self.of(file, [number]) or self.of(file, range(number - 3, number))
        return importers & users or importers
