"""The libraries that a script cannot do without, found by reading it and the project's modules."""

import ast
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

MAX_MODULES = 2000
BUILT_IN = {"__main__", *sys.stdlib_module_names}


class _Import(NamedTuple):
    module: str
    level: int  # of dots before it
    flag: str  # the option under which it happens; empty if it always does


def _statements(body: Sequence[ast.stmt], flag: str) -> Iterator[_Import]:
    for statement in body:
        if isinstance(statement, ast.Import):
            yield from (_Import(alias.name, 0, flag) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            module = statement.module or ""
            parts = (f"{module}.{alias.name}".lstrip(".") for alias in statement.names)
            yield from (_Import(name, statement.level, flag) for name in (module, *parts))


def _imports_in(path: Path) -> list[_Import]:
    """Those at its top level, and those directly below an `if args.FLAG:`."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        source = path.read_bytes()
        tree = ast.parse(source)
        found = list(_statements(tree.body, ""))
        for node in ast.walk(tree) if b"if args." in source else ():
            if isinstance(node, ast.If) and isinstance(node.test, ast.Attribute):
                found += _statements(node.body, node.test.attr)
        return found
    return []


def _files_of(module: str, root: Path) -> list[Path] | None:
    """What importing it runs. None if it does not lie below this folder."""
    parts = module.split(".")
    if module and not ((root / parts[0]).is_dir() or (root / f"{parts[0]}.py").is_file()):
        return None
    places = (root.joinpath(*parts[:count]) for count in range(1, len(parts) + 1))
    files = (file for place in places for file in (place / "__init__.py", Path(f"{place}.py")))
    return [file for file in files if file.is_file()]


class ImportFinder:
    def __init__(self) -> None:
        self._imports_in = cache(_imports_in)
        self._files_of = cache(_files_of)
        self._libraries = cache(self._libraries_of)

    def of_command(self, argv: Sequence[str], cwd: Path, flags: Collection[str]) -> dict[str, str]:
        """Each top-level module from outside the project, with the flag that it depends on."""
        script = next((cwd / word for word in argv[:5] if word.endswith(".py")), None)
        with suppress(OSError):  # a folder that may not be read
            return self._libraries(script, cwd, frozenset(flags)) if script else {}
        return {}

    def _libraries_of(self, script: Path, cwd: Path, flags: frozenset[str]) -> dict[str, str]:
        # Scripts put the folders above them on their path.
        roots = [script.parent, *(up for up in script.parents if up.is_relative_to(cwd)), cwd]
        libraries: dict[str, str] = {}
        waiting = [script]
        for file in waiting:
            for module, level, flag in self._imports_in(file):
                if flag and flag not in flags:
                    continue
                places = file.parents[level - 1 : level] if level else (*roots, file.parent)
                own = [
                    files for root in places if (files := self._files_of(module, root)) is not None
                ]
                name = module.partition(".")[0]
                if own and not flag and len(waiting) < MAX_MODULES:
                    waiting += [other for other in own[0] if other not in waiting]
                elif not (own or level or name in BUILT_IN):
                    libraries[name] = flag and libraries.get(name, flag)
        return libraries
