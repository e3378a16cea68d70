"""A config whose paths start at its own folder, so that it works from any other."""

import os
from pathlib import Path
from typing import Any

from rscan.config.dictionary import BUILT_IN_PATH

SWITCH = "paths_start_here"
PATH_KEYS = (
    *("pretrained_model", "checkpoints", "character_dict_path", "pretrained_dict_path"),
    *("save_model_dir", "save_inference_dir", "save_res_path", "infer_img"),
    *("data_dir", "label_file_list"),
)


def _moved(data: Any, folder: Path, key: str = "") -> Any:
    if isinstance(data, dict):
        return {name: _moved(value, folder, name) for name, value in data.items()}
    if isinstance(data, list):
        return [_moved(value, folder, key) for value in data]
    if key in PATH_KEYS and data and data != BUILT_IN_PATH:
        return os.path.normpath(folder / str(data))
    return data


def with_own_paths(data: Any, config: Path) -> Any:
    """The switch is used up, so that the copy which a training saves is not moved again."""
    general = data.get("Global") if isinstance(data, dict) else None
    if isinstance(general, dict) and str(general.get(SWITCH)).lower() == "true":
        del general[SWITCH]
        return _moved(data, config.parent)
    return data
