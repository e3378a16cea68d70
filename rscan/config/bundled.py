"""The configs and models that ship with rscan, by name and from any folder."""

from pathlib import Path
from typing import Any

from tipc_common.bundled import ROOT

BUNDLED_FOLDERS = ("golden/", "test_configs/")
MODELS = {name: ROOT / "golden" / name / "model" for name in ("reader", "lite")}


def find_config(given: Path) -> Path:
    """A file; `reader`, `lite` or `full`; or a bundled config's path in the repository."""
    names = (
        given,
        Path("test_configs", f"rec_{given.name}.yml"),
        Path("configs/rec", f"{given.name}.yml"),
    )
    bundled = (ROOT / name for name in names[: 1 if len(given.parts) > 1 else None])
    return given if given.is_file() else next(filter(Path.is_file, bundled), given)


def find_model(given: Path) -> Path:
    """`reader` and `lite` name the bundled checkpoints, unless the caller has one of that name."""
    is_own = any(Path(f"{given}{suffix}").exists() for suffix in ("", ".pdparams"))
    return given if is_own else MODELS.get(str(given), given)


def with_bundled_paths(data: Any) -> Any:
    """A bundled config's paths start at the repository's root, wherever the caller is."""
    if isinstance(data, dict):
        return {key: with_bundled_paths(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(with_bundled_paths, data))
    return str(ROOT / data) if str(data).startswith(BUNDLED_FOLDERS) else data
