"""PaddleOCR's checkpoint files, read without Paddle and without running their code."""

import json
import logging
import pickle
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rscan.config.spec import ModelSpec
from tipc_common.errors import InputError, some
from tipc_common.files import atomic
from tipc_common.files.versioned import parse_versioned

log = logging.getLogger(__name__)

FORMAT = 2
PARAMETER_NAMES = "StructuredToParameterName@@"
# Our record follows the pickle's end, where PaddleOCR and pickle.load never look.
RECORD_MARK = b"\nrscan-checkpoint\n"
CHARSET_LAYERS = ("head.decoder.hybrid_decoder.embedding.", "head.decoder.prediction.")
POSITION_TABLE = "head.decoder.position_decoder.embedding.weight"
# These change results but no weight's shape. Trying other values is a fair experiment.
UNSHAPED_SETTINGS = ("rgb", "image_shape", "width_multiple", "last_stage_pool", "mask")

Weights = dict[str, np.ndarray]

_ALLOWED_GLOBALS = {
    ("collections", "OrderedDict"),
    ("_codecs", "encode"),  # how protocol 2 spells bytes
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    *((module, "tuple") for module in ("builtins", "__builtin__")),
    *((f"numpy.{core}.numeric", "_frombuffer") for core in ("core", "_core")),
    *((f"numpy.{c}.multiarray", n) for c in ("core", "_core") for n in ("_reconstruct", "scalar")),
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED_GLOBALS:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and only data may load")
        return super().find_class(module, name)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    weights: Weights
    spec: ModelSpec | None = None  # PaddleOCR's checkpoints record none
    parameter_names: dict[str, str] = field(default_factory=dict)


def file_of(prefix: str | Path, suffix: str) -> Path:
    """Prefixes may hold dots, and may come with `.pdparams` already on."""
    return Path(str(prefix).removesuffix(".pdparams") + suffix)


def read_pickle(path: Path) -> tuple[dict[str, Any], bytes]:
    """The pickled dict, and whatever follows it in the file."""
    atomic.finish_publishing(path.parent, path.stem)
    if not path.is_file():
        raise InputError(f"no checkpoint file {path}")
    with path.open("rb") as file:
        try:
            content = _DataUnpickler(file, encoding="latin1").load()
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise InputError(f"{path} is damaged or is not a checkpoint: {error}") from None
        if not isinstance(content, dict):
            raise InputError(f"{path} is not a checkpoint: it holds a {type(content).__name__}")
        return content, file.read()


def as_array(value: Any) -> Any:
    """Paddle pickles a tensor as an array or as (name, array)."""
    return value[1] if isinstance(value, tuple) and len(value) == 2 else value


def load_checkpoint(prefix: str | Path) -> Checkpoint:
    path = file_of(prefix, ".pdparams")
    content, rest = read_pickle(path)
    names = content.pop(PARAMETER_NAMES, {})
    weights: Weights = {}
    for name, value in content.items():
        array = as_array(value)
        if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
            raise InputError(f"{path}: {name} is not an array of floats")
        if not np.isfinite(array).all():
            raise InputError(f"{path}: {name} holds NaN or infinity")
        weights[name] = array.astype(np.float32, copy=False)
    return Checkpoint(path, weights, _recorded_spec(path, rest), names)


def _recorded_spec(path: Path, rest: bytes) -> ModelSpec | None:
    if not rest:
        return None
    record = parse_versioned(rest.removeprefix(RECORD_MARK), FORMAT, path)
    try:
        return ModelSpec.from_json(record["spec"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged: its model record cannot be read") from None


def write_weights(
    path: Path, weights: Weights, spec: ModelSpec | None, names: Mapping[str, str] | None = None
) -> None:
    """Write a `.pdparams` file in place; call it inside `atomic.publishing`."""
    content = {**weights, PARAMETER_NAMES: dict(names)} if names else weights
    with path.open("wb") as file:
        pickle.dump(content, file, protocol=4)
        if spec:
            record = {"format": spec.format, "spec": spec.to_json()}
            file.write(RECORD_MARK + json.dumps(record).encode())


def save_weights(prefix: str | Path, weights: Weights, spec: ModelSpec | None) -> None:
    path = file_of(prefix, ".pdparams")
    with atomic.publishing(path.parent, path.stem) as draft:
        write_weights(draft / path.name, weights, spec)


def lstm_alias(name: str) -> str:
    """Paddle lists each LSTM weight twice: `weight_ih_l0` is also `0.cell.weight_ih`."""
    return re.sub(r"\.((?:weight|bias)_[ih]h)_l(\d+)$", r".\2.cell.\1", name)


def warn_of_settings(checkpoint: Checkpoint, spec: ModelSpec) -> None:
    for name in UNSHAPED_SETTINGS if checkpoint.spec else ():
        if (then := getattr(checkpoint.spec, name)) != (now := getattr(spec, name)):
            log.warning(
                "%s was trained with %s=%s; the config has %s", checkpoint.path, name, then, now
            )


def prefixes_in(checkpoint: Checkpoint) -> list[str]:
    """What stands before each model's layers, such as `Student.`; a student's first."""
    found = (re.match(r"(.+?)(backbone|head)\.", name) for name in checkpoint.weights)
    prefixes = dict.fromkeys(match[1] for match in found if match)
    return sorted(prefixes, key=lambda prefix: ("student" not in prefix.lower(), len(prefix)))


def _refuse_prefixed(checkpoint: Checkpoint, shapes: Mapping[str, tuple[int, ...]]) -> None:
    weights = checkpoint.weights
    prefixes = prefixes_in(checkpoint)
    if not prefixes or not weights.keys().isdisjoint(shapes):
        return

    def misfits(prefix: str) -> int:
        return sum(np.shape(weights.get(prefix + n, ())) != tuple(s) for n, s in shapes.items())

    best = min(prefixes, key=misfits)
    problem = (
        f"the names of the weights in {checkpoint.path} begin with {some(prefixes, 9, ' or ')}"
    )
    if misfits(best) == len(shapes):
        raise InputError(f"{problem} None of those is the RobustScanner of this config")
    command = shlex.join(["rscan", "extract", str(checkpoint.path), best, "--out", "extracted"])
    raise InputError(
        f"{problem} A distillation or a wrapper saves them so. To take one model out:\n"
        f"  {command}\nThen name that in Global.pretrained_model"
    )


def weights_for(
    checkpoint: Checkpoint,
    spec: ModelSpec,
    shapes: Mapping[str, tuple[int, ...]],
    new_charset: bool = False,
) -> Weights:
    """The weights that a model of these shapes takes, or an error: no layer stays random.

    With `new_charset`, the layers that depend on the charset are left out.
    """
    _refuse_prefixed(checkpoint, shapes)
    recorded = checkpoint.spec
    if recorded and recorded.characters != spec.characters and not new_charset:
        raise InputError(
            f"{checkpoint.path} was trained with another dictionary "
            f"({recorded.charset.difference(spec.charset)}). Check Global.character_dict_path and "
            "Global.use_space_char; to fine-tune onto this one, set Global.new_charset=True"
        )
    warn_of_settings(checkpoint, spec)
    replaced = CHARSET_LAYERS if new_charset else ()
    weights = {n: w for n, w in checkpoint.weights.items() if not n.startswith(replaced)}
    wanted = {n: s for n, s in shapes.items() if not n.startswith(replaced)}
    if POSITION_TABLE in weights and POSITION_TABLE in wanted:
        # A lower max_text_length only leaves the later positions unused.
        weights[POSITION_TABLE] = weights[POSITION_TABLE][: wanted[POSITION_TABLE][0]]
    problems = [f"{name} is missing" for name in wanted if name not in weights]
    problems += [f"{name} is not in the model" for name in weights if name not in wanted]
    problems += [
        f"{name} is {list(weights[name].shape)}, the model's is {list(shape)}"
        for name, shape in wanted.items()
        if name in weights and weights[name].shape != tuple(shape)
    ]
    if problems:
        hint = ""
        if all(problem.startswith(CHARSET_LAYERS) for problem in problems):
            hint = "\nThe dictionary's size differs. To fine-tune, set Global.new_charset=True"
        listed = some(problems, separator="\n  ")
        raise InputError(f"{checkpoint.path} does not fit the config:\n  {listed}{hint}")
    return weights
