"""Files that equal another step's to the bit."""

import filecmp
from pathlib import PurePosixPath

from pydantic import field_validator

from harness.checks.base import Check, Names, check_distinct
from harness.checks.context import Context
from harness.verdict import Uncheckable, Verdict, status_of
from tipc_common.errors import some


class Identical(Check):
    kind = "identical"
    step_fields = ("step",)
    needs_cold_start = True
    step: str
    files: Names

    @field_validator("files")
    @classmethod
    def _inside_the_folder(cls, files: tuple[str, ...]) -> tuple[str, ...]:
        for path in map(PurePosixPath, files):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(
                    f"{path} would be compared with itself; name it from the step's own folder"
                )
        return files

    @property
    def title(self) -> str:
        return f"identical to {self.step}"

    def judge(self, context: Context) -> list[Verdict]:
        differing = []
        for name in self.files:
            pair = context.results.file(name), context.step(self.step).file(name)
            for path in pair:
                if not path.is_file() or not path.stat().st_size:
                    raise Uncheckable(f"{path} is missing or empty")
            check_distinct(*pair)
            filecmp.clear_cache()
            if not filecmp.cmp(*pair, shallow=False):
                differing.append(name)
        if differing:
            message = f"{some(differing)} differ"
        else:
            message = f"{some(self.files)}: every bit equal"
        return [Verdict(status_of(not differing), message, len(differing), 0)]
