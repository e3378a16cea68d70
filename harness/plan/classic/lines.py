"""The 51 lines of a classic TIPC config, and whether each is in its place."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

MAX_BYTES = 1 << 20
LINES = 51
FILLERS = (1, 14, 22, 23, 26, 27)
EXTRA_OPTIONS = (13, 25, 51)
NEAR = 8  # lines; a longer shift shows in the banners
# Keys that give a shift away when they turn up on another line.
USUAL_KEYS = {
    2: "model_name", 3: "python", 4: "gpu_list", 5: "Global.use_gpu", 6: "Global.auto_cast",
    7: "Global.epoch_num", 8: "Global.save_model_dir", 9: "Train.loader.batch_size_per_card",
    11: "train_model_name", 12: "train_infer_img_dir", 15: "trainer", 16: "norm_train",
    17: "pact_train", 18: "fpgm_train", 19: "distill_train", 24: "eval",
    28: "Global.save_inference_dir", 30: "norm_export", 31: "quant_export", 32: "fpgm_export",
    33: "distill_export", 34: "export1", 35: "export2", 38: "infer_export", 39: "infer_quant",
    40: "inference", 41: "--use_gpu", 42: "--enable_mkldnn", 43: "--cpu_threads",
    44: "--rec_batch_num", 45: "--use_tensorrt", 46: "--precision", 48: "--image_dir",
    49: "--save_log_path", 50: "--benchmark",
}  # fmt: skip
# By a pattern for the file's name or its first line.
OTHER_KINDS = {
    "post-training quantisation": r"train_ptq_infer|kl_quant_params",
    "paddle2onnx": r"_paddle2onnx_|paddle2onnx_params",
    "serving": r"_serving_(python|cpp)_|serving_params",
    "C++ inference": r"_infer_cpp_|cpp_infer_params",
    "Paddle Lite": r"_lite_cpp_arm_|=lite_params",
    "inference-only": r"model_linux_gpu_normal_normal_infer_python_|=infer_params",
}
# By a pattern for a line that only this dialect has.
DIALECTS = {
    "PaddleClas": r"-o \w+\.\w",
    "PaddleDetection": r"(infer_mode|--run_mode|TrainReader\.batch_size):",
    "PaddleSeg": r"(--config:.*deploy\.yaml|--iters:)",
    "PaddleGAN": r"(total_iters|dataset\.train\.batch_size):",
    "PaddleVideo": r"(--params_file|--max_iters|-o DATASET)",
    "PaddleRec": r"runner\.\w+:",
}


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

    def with_value(self, value: str) -> "Line":
        return self._replace(text=f"{self.key}:{value}", overridden=True)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}:{self.number}: {problem}")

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
        return []


@dataclass(frozen=True)
class ClassicFile:
    path: Path
    lines: tuple[Line, ...]

    def __getitem__(self, position: int) -> Line:
        if position > len(self.lines):
            return Line(self.path, position, "")
        return self.lines[position - 1]


def _refuse_other_formats(file: ClassicFile) -> None:
    banner = file.lines[0].text
    if "train_params" not in banner or len(file.lines) < 40:
        for kind, pattern in OTHER_KINDS.items():
            if re.search(pattern, f"{file.path.name} {banner}"):
                raise InputError(
                    f"{file.path} is TIPC's {kind} config; only train_infer_python ones can run"
                )
    for dialect, pattern in DIALECTS.items():
        for position, line in enumerate(file.lines[:LINES], 1):
            if position not in EXTRA_OPTIONS and re.match(pattern, line.text):
                raise line.error(f"this is {dialect}'s dialect; only PaddleOCR's can run")


def _shifts(file: ClassicFile) -> dict[int, int]:
    """How far lines are from their usual place. One odd key proves nothing: a shift moves many."""
    homes = {key: position for position, key in USUAL_KEYS.items()}
    offsets = {
        position: homes[line.key] - position
        for position, line in enumerate(file.lines[:LINES], 1)
        if 0 < abs(homes.get(line.key, position) - position) <= NEAR
    }
    uses = Counter(offsets.values())
    return {at: by for at, by in offsets.items() if uses[by] > 1 or (at >= 49 and abs(by) == 1)}


def _check_positions(file: ClassicFile) -> None:
    shifts = _shifts(file)
    for position, line in enumerate(file.lines[:LINES], 1):
        home = position + shifts.get(position, 0)
        usual = USUAL_KEYS.get(position, "a banner or ##" if position in FILLERS else "an option")
        if home != position:
            cause = "is missing" if home > position else "is extra"
            raise line.error(
                f"line {position} should be {usual}, but holds {line.key}, which belongs on "
                f"line {home}: a line at or before this one {cause}",
            )
        misplaced_banner = line.text.startswith("==") and position not in (*FILLERS, LINES)
        if misplaced_banner or (position in FILLERS and not line.is_filler and line.key != "null"):
            raise line.error(
                f"line {position} should be {usual}, but holds {line.text[:40]!r}: "
                "a line at or before this one is missing or extra",
            )
    if len(file.lines) < LINES - 1:
        raise InputError(f"{file.path} ends after {len(file.lines)} lines; it needs {LINES}")


def read_classic_lines(path: Path) -> ClassicFile:
    numbered = enumerate(read_lines(path, MAX_BYTES), 1)
    file = ClassicFile(path, tuple(Line(path, n, text.strip()) for n, text in numbered if text))
    if not any(line.text for line in file.lines):
        raise InputError(f"{path} is empty")
    _refuse_other_formats(file)
    _check_positions(file)
    return file
