"""Which of TIPC's drivers a config is written for."""

import re
from contextlib import suppress
from enum import Enum
from pathlib import Path

from harness.plan.classic.lines import ClassicFile
from tipc_common.errors import InputError

TRAINING_LINES = 51
FEWEST_TRAINING_LINES = 40  # no other kind has as many
EXTRA_OPTIONS = (13, 25, 51)
OWN_DRIVER = (
    "Watch its own shell driver: "
    "tipc-harness init -- bash test_tipc/test_train_inference_python.sh CONFIG MODE"
)
_CONFIG_NAME = re.compile(r"(.*train_infer_python|train_.*infer.*|model_.*_normal_.*)\.txt")
_BANNER = re.compile(rb"\A\W*=+ ?\w+_params ?=")


class Kind(Enum):
    TRAINING = "training"
    CONVERSION = "paddle2onnx"
    QUANTISATION = "post-training quantisation"
    INFERENCE = "inference-only"


# Patterns for a file's name or first line.
KINDS = {
    Kind.QUANTISATION: r"train_ptq_infer|kl_quant_params",
    Kind.CONVERSION: r"_paddle2onnx_|paddle2onnx_params",
    Kind.INFERENCE: r"model_linux_gpu_normal_normal_infer_python_|=infer_params",
}
UNSUPPORTED_KINDS = {
    r"_serving_(python|cpp)_|serving_params": "serving config, whose driver starts a server",
    r"_infer_cpp_|cpp_infer_params": "C++ inference config, whose driver builds a program",
    r"_lite_cpp_arm_|=lite_params": "Paddle Lite config, which needs an ARM device",
}
# Patterns for a line that PaddleOCR's dialect does not have. The first that matches counts.
DIALECTS = {
    "PaddleClas": r"-o \w+\.\w",
    "PaddleDetection": r"(infer_mode|--run_mode|TrainReader\.batch_size):",
    "PaddleSeg": r"(--config:.*deploy\.yaml|--iters:)",
    "PaddleGAN": r"(total_iters|dataset\.train\.batch_size):",
    "PaddleVideo": r"(--params_file:|--max_iters|-o DATASET)",
    "PaddleRec": r"runner\.\w+:",
    "PaddleNLP": r"(--(select_)?device|--max_steps|--num_train_epochs):|to_static_train:--",
}


class Unsupported(InputError):
    """A config that may be sound, and that the harness cannot run."""

    def __init__(self, place: object, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.reason = reason


def is_config(path: Path) -> bool:
    """For a text file in a folder, where labels and dictionaries lie too."""
    with suppress(OSError), path.open("rb") as file:
        return bool(_CONFIG_NAME.fullmatch(path.name) or _BANNER.match(file.read(200)))
    return bool(_CONFIG_NAME.fullmatch(path.name))


def _refuse_dialects(file: ClassicFile) -> None:
    for dialect, pattern in DIALECTS.items():
        for position, line in enumerate(file.lines[:TRAINING_LINES], 1):
            if position not in EXTRA_OPTIONS and re.match(pattern, line.text):
                reason = f"this is {dialect}'s dialect, and only PaddleOCR's is read. {OWN_DRIVER}"
                raise Unsupported(line.place, reason)


def kind_of(file: ClassicFile) -> Kind:
    banner = file[1].text
    title = f"{file.path.name} {banner}"
    may_train = "train_params" in banner and len(file.lines) >= FEWEST_TRAINING_LINES
    for pattern, description in () if may_train else UNSUPPORTED_KINDS.items():
        if re.search(pattern, title):
            raise Unsupported(file.path, f"this is TIPC's {description}")
    _refuse_dialects(file)
    if may_train:
        return Kind.TRAINING
    by_content = {"2onnx": Kind.CONVERSION, "infer_model": Kind.INFERENCE}.get(file[4].key)
    by_title = (kind for kind, pattern in KINDS.items() if re.search(pattern, title))
    otherwise = Kind.QUANTISATION if file[6].key == "infer_model" else Kind.TRAINING
    return by_content or next(by_title, otherwise)
