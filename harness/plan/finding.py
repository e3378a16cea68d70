"""The files behind the suites that a call names, and a name of its own for each suite."""

import re
from collections import Counter
from pathlib import Path

from harness.plan.classic.kinds import is_config
from harness.plan.model import ALL_MODES, Request, safe_name
from tipc_common.bundled import ROOT
from tipc_common.errors import InputError, nearest

BUNDLED = ROOT / "test_configs"
USUAL_CONFIG = "train_infer_python.txt"
_COMMON_WORDS = {"train", "model", "linux", "gpu", "cpu", "normal", "infer", "python"}


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def named_suite(given: str, request: Request) -> Path:
    """A file, a bundled suite or a folder."""
    path = request.path(given)
    if path.is_file():
        return path
    bundled = {file.stem: file for file in BUNDLED.glob("*.yaml")}
    if given in bundled or path.is_dir():
        return bundled.get(given, path)
    hint = nearest(
        given, ALL_MODES if re.fullmatch(r"(lite|whole|benchmark)_\w+", given) else bundled
    )
    raise InputError(f"{given} is neither a file nor a bundled suite. {hint}")


def _configs_below(folder: Path, given: str) -> list[Path]:
    """A model's usual config comes before its others, and so takes the model's plain name."""
    found = sorted(
        filter(is_config, folder.rglob("*.txt")),
        key=lambda path: (path.parent, path.name != USUAL_CONFIG, path.name),
    )
    if not found:
        raise InputError(f"there is no classic config, such as {USUAL_CONFIG}, below {given}")
    return found


def find_suites(request: Request) -> dict[Path, bool]:
    """Each with whether the call names it, or only a folder above it."""
    found: dict[Path, bool] = {}
    for given in request.suites:
        if (path := named_suite(given, request)).is_dir():
            found |= {config: found.get(config, False) for config in _configs_below(path, given)}
        else:
            found[path] = True
    return found


class SuiteNames:
    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()

    def take(self, wish: str, file: Path) -> str:
        """A model's later configs are told apart by their file, as in `db-amp`, or their folder."""
        name = safe_name(wish)
        telling = [word for word in file.stem.split("_") if word not in _COMMON_WORDS]
        if self._taken[name] and not is_yaml(file):
            variant = "_".join(dict.fromkeys(telling))
            own_folder = file.parent.name if file.parent.name != wish else f"{name}-inference"
            name = safe_name(f"{name}-{variant}" if variant else own_folder)
        self._taken[name] += 1
        return name if self._taken[name] == 1 else f"{name}-{self._taken[name]}"
