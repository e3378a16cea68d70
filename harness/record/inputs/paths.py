"""The files and folders that a command, a config or a script speaks of."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tipc_common.errors import InputError
from tipc_common.files.yamlfile import read_yaml

CONFIG_SUFFIXES = (".yml", ".yaml", ".json")
SOURCE_SUFFIXES = (".py", ".sh", ".toml", ".ini", ".cfg", ".conf")
LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".jsonl", ".lst")
MAX_SOURCE_BYTES = 256 << 10
MAX_LIST_BYTES = 4 << 10
MAX_PATH_LENGTH = 1024
MAX_CONFIG_VALUES = 5000
MAX_DEPTH = 3

OUTPUT_KEY = re.compile(r"(?i)(^|[-_.])(save|out|output|outdir|log|logdir|cache)s?([-_]|$)")
_QUOTED = re.compile(r"""'([^'\n]+)'|"([^"\n]+)\"""")
_BARE = re.compile(r"""[^\s'"=,;:()\[\]{}<>|&]+""")


@dataclass
class Paths:
    named: set[Path] = field(default_factory=set)  # by a command or a config: surely inputs
    mentioned: set[Path] = field(default_factory=set)  # perhaps inputs
    outputs: set[Path] = field(default_factory=set)  # under a key such as save_dir

    def update(self, other: "Paths") -> None:
        self.named |= other.named
        self.mentioned |= other.mentioned
        self.outputs |= other.outputs


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{key}.{name}" if key else str(name), item)
    else:
        yield key, "null" if value is None else str(value)


def config_values(path: Path) -> dict[str, str]:
    """By dotted key; empty if the file is no YAML or JSON config."""
    with suppress(InputError, RecursionError):
        if path.suffix in CONFIG_SUFFIXES:
            values = dict(_leaves("", read_yaml(path).data))
            return values if len(values) <= MAX_CONFIG_VALUES else {}
    return {}


def _start_of(path: Path, size: int) -> str:
    with suppress(OSError), path.open("rb") as file:
        return file.read(size).decode(errors="replace")
    return ""


class PathFinder:
    """Looks at the disk once for each word."""

    def __init__(self, cwd: Path) -> None:
        self.cwd = cwd
        self._words: dict[tuple[str, str], Paths] = {}
        self._contents: dict[Path, Paths] = {}

    def of_word(self, word: str, previous: str = "") -> Paths:
        """`previous` is the word before it, which may be its flag."""
        flag = previous if previous.startswith("--") and "=" not in previous else ""
        if (word, flag) not in self._words:
            found = self._of_value(flag, word, self.cwd)
            if setting := re.fullmatch(r"([-\w.]+)=(.+)", word):
                found.update(self._of_value(setting[1], setting[2], self.cwd))
            if re.search(r"[\s;]", word):  # a script, as after `python -c` or `sh -c`
                found.mentioned |= self._in_text(word, self.cwd, bare=True)
            self._follow(found, depth=1)
            self._words[word, flag] = found
        return self._words[word, flag]

    def _is_too_wide(self, path: Path) -> bool:
        """The system's folders, and those that hold the whole project, are no step's input."""
        is_system = path.parts[1:2] in (("dev",), ("proc",), ("sys",))
        is_shared = str(path) in ("/tmp", os.path.expanduser("~"))  # noqa: PTH111
        return is_system or is_shared or self.cwd.is_relative_to(path)

    def _existing(self, text: str, base: Path) -> set[Path]:
        if text.strip("./~") and len(text) < MAX_PATH_LENGTH:
            with suppress(OSError, ValueError):  # most words are no path at all
                path = Path(os.path.normpath(base / os.path.expanduser(text)))  # noqa: PTH111
                if not self._is_too_wide(path) and path.exists():
                    return {path}
        return set()

    def _matching(self, text: str, base: Path) -> set[Path]:
        """The files of a checkpoint with this prefix, or those of this pattern."""
        with suppress(OSError, ValueError):
            if 1 < len(text) < MAX_PATH_LENGTH and text.strip("./*") and "\n" not in text:
                pattern = text if "*" in text else f"{glob.escape(text)}.*"
                names = glob.glob(pattern, root_dir=base)  # noqa: PTH207
                found = {Path(os.path.normpath(base / name)) for name in names}
                return {
                    p
                    for p in found
                    if p.suffix not in (".log", ".out") and not self._is_too_wide(p)
                }
        return set()

    def _of_value(self, key: str, value: str, base: Path) -> Paths:
        found = Paths()
        for text in {value, *(part.strip(" '\"") for part in re.split(r"[,:;\[\]]", value))}:
            found.named |= self._existing(text, base)
            (found.named if "/" in text else found.mentioned).update(self._matching(text, base))
            if text in (".", "./") and base == self.cwd:
                found.mentioned.add(base)
        if OUTPUT_KEY.search(key.rstrip("0123456789.").rpartition(".")[2]):
            return Paths(outputs=found.named | found.mentioned)
        return found

    def _in_text(self, text: str, base: Path, bare: bool) -> set[Path]:
        words = {single or double for single, double in _QUOTED.findall(text)}
        if bare:
            words.update(_BARE.findall(text))
        return {path for word in words for path in self._existing(word, base)}

    def _inside(self, path: Path, depth: int) -> Paths:
        if path in self._contents:
            return self._contents[path]
        found = self._contents[path] = Paths()
        for key, value in config_values(path).items():
            found.update(self._of_value(key, value, self.cwd))
            beside = self._of_value(key, value, path.parent)
            found.update(Paths(set(), beside.named | beside.mentioned, beside.outputs))
        for base in {self.cwd, path.parent}:
            if path.suffix in SOURCE_SUFFIXES:
                text = _start_of(path, MAX_SOURCE_BYTES)
                found.mentioned |= self._in_text(text, base, bare=path.suffix != ".py")
            elif path.suffix in LIST_SUFFIXES:  # its first lines show where its files lie
                listed = self._in_text(_start_of(path, MAX_LIST_BYTES), base, bare=True)
                found.mentioned |= {p if self._is_too_wide(p.parent) else p.parent for p in listed}
        self._follow(found, depth + 1)
        return found

    def _follow(self, found: Paths, depth: int) -> None:
        """Add what the configs, scripts and lists among them speak of."""
        if depth > MAX_DEPTH:
            return
        for path in filter(Path.is_file, sorted(found.named | found.mentioned)):
            inner = self._inside(path, depth)
            if path not in found.named:
                inner = Paths(set(), inner.named | inner.mentioned, inner.outputs)
            if inner is not found:
                found.update(inner)
