"""The lines of a classic TIPC config."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from harness.plan.model import ALL_MODES
from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

MAX_BYTES = 1 << 20
TYPO_LIKENESS = 0.92  # TIPC's older modes, such as lite_train_infer, are less alike


class Line(NamedTuple):
    path: Path
    number: int  # in the file, empty lines included
    text: str
    overridden: bool = False

    @property
    def key(self) -> str:
        return self.text.partition(":")[0].strip()

    @property
    def value(self) -> str:
        return self.text.partition(":")[2].strip()

    @property
    def is_filler(self) -> bool:
        return self.text.startswith(("#", "=")) or ":" not in self.text

    @property
    def items(self) -> list[str]:
        value = self.value
        return [item.strip() for item in value.removesuffix("|").split("|")] if value else []

    @property
    def names(self) -> set[str]:
        """For --set, where a flag's dashes may be left out."""
        return set() if self.is_filler or self.key == "null" else {self.key, self.key.lstrip("-")}

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"

    def with_value(self, value: str) -> "Line":
        return self._replace(text=f"{self.key}:{value}", overridden=True)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def words(self, text: str) -> list[str]:
        try:
            return shlex.split(text.replace("|", " "))
        except ValueError as error:
            raise self.error(str(error).lower()) from None

    def script(self, text: str | None = None) -> list[str]:
        text = self.value if text is None else text
        return [] if text == "null" else self.words(text)

    def option(self, value: str | None = None) -> list[str]:
        value = self.value if value is None else value
        if self.key == "null" or self.is_filler or value in ("null", ""):
            return []
        return self.words(f"{self.key}={value}")

    def for_mode(self, mode: str) -> list[str]:
        if self.overridden and "=" not in self.value:
            return self.option()
        for name, *values in (item.split("=") for item in self.items):
            if name == mode:
                return self.option("".join(values[:1]))
        names = [item.partition("=")[0] for item in self.items]
        for typo in get_close_matches(mode, set(names) - set(ALL_MODES), n=1, cutoff=TYPO_LIKENESS):
            raise self.error(f"there is no mode {typo}. Did you mean {mode}?")
        return []


@dataclass(frozen=True)
class ClassicFile:
    path: Path
    lines: tuple[Line, ...]

    def __getitem__(self, position: int) -> Line:
        if position > len(self.lines):
            return Line(self.path, position, "")
        return self.lines[position - 1]

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(name for line in self.lines for name in line.names)

    def section(self, banner: str) -> int | None:
        """The position of the first line below this banner."""
        pairs = enumerate(pairwise(self.lines), 2)
        return next((at for at, (above, _) in pairs if above.text.strip("=") == banner), None)

    def overridden(self, values: Mapping[str, str]) -> "ClassicFile":
        lines = self.lines
        for key, value in values.items():
            lines = tuple(line.with_value(value) if key in line.names else line for line in lines)
        return replace(self, lines=lines)

    def blank(self) -> Line:
        """For a line that this kind of config does not have."""
        return Line(self.path, 1, "")


def read_classic_lines(path: Path) -> ClassicFile:
    numbered = enumerate(read_lines(path, MAX_BYTES), 1)
    file = ClassicFile(path, tuple(Line(path, n, text.strip()) for n, text in numbered if text))
    if not any(line.text for line in file.lines):
        raise InputError(f"{path} is empty")
    for line in file.lines:
        if "\uff1a" in line.key and not line.text.startswith(("#", "=")):
            raise line.error("its key ends in a full-width colon; write `:`")
    return file
