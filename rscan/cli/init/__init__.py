"""`init`: a config, a suite and a workflow for the user's own recogniser."""

import math
import os
import re
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

import yaml

from rscan.api import BUNDLED_MODEL, recorded_spec
from rscan.config import Config, load_config
from rscan.config.bundled import MODELS, find_model
from rscan.config.charset import DICT90
from rscan.config.dictionary import BUILT_IN_PATH
from rscan.config.spec import ModelSpec
from rscan.data.sets import open_place, set_folders
from rscan.model.checkpoint import file_of, load_checkpoint
from tipc_common import scaffold
from tipc_common.errors import InputError
from tipc_common.files.datasets import LMDB_FILE

TEMPLATES = Path(__file__).parent
MAX_BATCH = 16
MAX_STEPS_UNEVALUATED = 2000


def _flow(value: Any) -> str:
    return yaml.safe_dump(
        [value], default_flow_style=True, width=10_000, sort_keys=False, allow_unicode=True
    ).strip()[1:-1]


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _dataset(place: Path, folder: Path) -> str:
    if place.is_file():
        keys = {"name": "SimpleDataSet", "data_dir": _relative(place.parent, folder)}
        return "\n    ".join(
            f"{k}: {_flow(v)}"
            for k, v in {**keys, "label_file_list": [_relative(place, folder)]}.items()
        )
    name = "LMDBDataSet" if (place / LMDB_FILE).exists() else "FolderDataSet"
    return f"name: {name}\n    data_dir: {_flow(_relative(place, folder))}"


def _config(
    spec: ModelSpec, given: Config | None, weights: str, scored: Path, taught: Path, folder: Path
) -> str:
    samples = len(open_place(taught))
    batch = min(samples, MAX_BATCH)
    metric = given.settings.Metric if given else None
    backbone = {
        "channels": [*spec.channels],
        "layers": [*spec.layers],
        "last_stage_pool": spec.last_stage_pool,
    }
    head = {
        "enc_outchannles": spec.key_width,
        "hybrid_dec_rnn_layers": spec.hybrid_layers,
        "position_dec_rnn_layers": spec.position_layers,
        "hybrid_dec_dropout": spec.hybrid_dropout,
        "mask": spec.mask,
        "encode_value": spec.encode_value,
    }
    resize = {"image_shape": [*spec.image_shape], "width_downsample_ratio": 1 / spec.width_multiple}
    values = {
        "weights": weights,
        "dictionary": BUILT_IN_PATH if spec.characters == DICT90 else "dict.txt",
        "max_length": spec.max_length,
        "rm_symbol": spec.remove_symbols,
        "backbone": backbone,
        "head": head,
        "is_filter": metric.is_filter if metric else True,
        "ignore_space": metric.ignore_space if metric else True,
        "img_mode": "RGB" if spec.rgb else "BGR",
        "resize": resize,
        "batch": batch,
        "evaluate_every": min(math.ceil(samples / batch), MAX_STEPS_UNEVALUATED),
    }
    texts = {name: _flow(value) for name, value in values.items()}
    texts |= {"dataset": _dataset(scored, folder), "training_set": _dataset(taught, folder)}
    return scaffold.filled(TEMPLATES / "rec.yml", **texts)


def _suite(sets: list[Path], folder: Path) -> str:
    names = [
        re.sub(r"[^\w.-]+", "-", place.resolve().stem if place.is_file() else place.resolve().name)[
            :80
        ]
        for place in sets
    ]
    steps = []
    for number, (name, place) in enumerate(zip(names, sets, strict=True), 1):
        data = scaffold.literal(_relative(place, folder))
        words = f"rscan eval -c rec.yml --data {shlex.quote(data)}"
        steps.append(
            scaffold.filled(
                TEMPLATES / "score.yaml",
                step=f"score-{name}" if names.count(name) == 1 else f"score-{name}-{number}",
                dataset=_flow(scaffold.literal(name)),
                run=scaffold.yaml_text(words),
            )
        )
    return scaffold.filled(TEMPLATES / "suite.yaml", scores="".join(steps).rstrip("\n"))


def _model(arguments: Namespace) -> tuple[Path, ModelSpec, Config | None]:
    config = load_config(arguments.config, arguments.opt) if arguments.config else None
    if arguments.opt and not config:
        raise InputError("-o needs a config: add -c CONFIG")
    named = arguments.checkpoint and find_model(Path(arguments.checkpoint))
    prefix = named or (config.weights_prefix if config else BUNDLED_MODEL)
    load_checkpoint(prefix)
    return file_of(prefix, ""), config.spec if config else recorded_spec(prefix), config


def _training_set(place: Path) -> Path:
    found = [place] if place.is_file() else list(set_folders(place))
    if len(found) > 1:
        raise InputError(f"--train takes one set, and {place} holds {len(found)}")
    return found[0]


def init(arguments: Namespace) -> None:
    folder: Path = arguments.folder
    prefix, spec, config = _model(arguments)
    sets = [
        found
        for place in arguments.data
        for found in ([place] if place.is_file() else set_folders(place))
    ]
    for place in sets:
        open_place(place)
    taught = _training_set(arguments.train) if arguments.train else sets[0]
    bundled = prefix.resolve() in MODELS.values()  # its path would differ on every machine
    weights = "model" if bundled else _relative(prefix, folder)
    suite = folder / "suite.yaml"
    files: dict[Path, str | bytes] = {
        folder / "rec.yml": _config(spec, config, weights, sets[0], taught, folder),
        suite: _suite(sets, folder),
    }
    if spec.characters != DICT90:
        files[folder / "dict.txt"] = "".join(f"{entry}\n" for entry in spec.characters)
    if bundled:
        files[folder / "model.pdparams"] = file_of(prefix, ".pdparams").read_bytes()
    files.update([scaffold.workflow_for(suite, "[cpu,onnx]")])
    scaffold.write_new(files, suite)
    print(f"To fine-tune: rscan train -c {shlex.quote(str(folder / 'rec.yml'))}")
    if not arguments.train:
        print(
            f"  That trains on {taught}, which is also scored. For a fair score, edit Train there"
        )
