"""Reading a step's result files, and goldens, which have the same forms.

Whatever is wrong with a file is an InputError that names it.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tipc_common import results as names
from tipc_common.errors import InputError
from tipc_common.files.text import read_text

MAX_JSON_BYTES = 64 << 20
MAX_SAMPLES = 2**53
LFS_POINTER = b"version https://git-lfs"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path} is {'not a regular file' if path.exists() else 'missing'}")
    try:
        with path.open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise InputError(f"{path} is a Git LFS pointer; `git lfs pull` fetches the file")
        yield
    except InputError:
        raise
    except Exception as error:  # the parsers of a damaged file can raise nearly anything
        raise InputError(f"{path} cannot be read: {type(error).__name__}: {error}") from None


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = json.loads(read_text(path, MAX_JSON_BYTES))
        if not isinstance(content, dict):
            raise ValueError("expected an object")
        return content


def _metric_problem(name: str, value: Any) -> str:
    if name in ("acc", "samples") and type(value) not in (int, float):
        return "which is no number"
    if not isinstance(value, int | float):
        return ""
    if not abs(value) < 1e308:
        return "which is no finite number"
    if name == "acc" and not 0 <= value <= 1:
        return "but acc is a fraction from 0 to 1. Divide a percentage by 100, or rename it"
    if name == "samples" and not (0 < value < MAX_SAMPLES and value == math.floor(value)):
        return "so it read no samples" if value == 0 else "which is no count"
    return ""


def split_metrics(given: Mapping[str, Any]) -> tuple[dict[str, float], list[str]]:
    """The sound numbers, and a message for each unsound one. Other values are notes."""
    numbers = {}
    problems = []
    for name, value in given.items():
        if problem := _metric_problem(name, value):
            problems.append(f"the step reports {name} = {json.dumps(value)[:40]}, {problem}")
        elif isinstance(value, int | float):
            numbers[name] = int(value) if isinstance(value, bool) else value
    return numbers, problems


@dataclass(frozen=True)
class Declarations:
    """What a program says of its own outputs."""

    decoding: Mapping[str, str] = field(default_factory=dict)  # by array
    labelled: bool = True


def read_declarations(folder: Path) -> Declarations:
    path = folder / names.OUTPUTS
    if not path.exists():
        return Declarations()
    content = read_json(path)
    if content.pop("format", names.OUTPUTS_FORMAT) != names.OUTPUTS_FORMAT:
        raise InputError(f"{path} has another format than {names.OUTPUTS_FORMAT}; upgrade rscan")
    with reading(path):
        declared = Declarations(**content)
        if set(declared.decoding.values()) - {names.GREEDY}:
            raise ValueError(f"the only decoding is {names.GREEDY}")
        if not isinstance(declared.labelled, bool):
            raise ValueError("labelled is true or false")
    return declared
