"""Whether each line of a config is in its place, since its place gives it its meaning."""

from collections import Counter
from collections.abc import Sequence

from harness.plan.classic.kinds import TRAINING_LINES
from harness.plan.classic.lines import ClassicFile, Line
from tipc_common.errors import InputError

FILLERS = (1, 14, 22, 23, 26, 27)
NEAR = 8  # lines; a longer shift shows in the banners
ANY_KEY = ""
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


def _shifted(line: Line, position: int, usual: str, home: int) -> InputError:
    cause = "is missing" if home > position else "is extra"
    return line.error(
        f"line {position} should be {usual}, but holds {line.key}, which belongs on "
        f"line {home}: a line at or before this one {cause}",
    )


def _check_length(file: ClassicFile, fewest: int, usual: int) -> None:
    if len(file.lines) < fewest:
        raise InputError(f"{file.path} ends after {len(file.lines)} lines; it needs {usual}")


def _shifts(file: ClassicFile) -> dict[int, int]:
    """How far lines are from their usual place. One odd key proves nothing: a shift moves many."""
    homes = {key: position for position, key in USUAL_KEYS.items()}
    offsets = {
        position: homes[line.key] - position
        for position, line in enumerate(file.lines[:TRAINING_LINES], 1)
        if 0 < abs(homes.get(line.key, position) - position) <= NEAR
    }
    uses = Counter(offsets.values())
    return {at: by for at, by in offsets.items() if uses[by] > 1 or (at >= 49 and abs(by) == 1)}


def check_training_positions(file: ClassicFile) -> None:
    shifts = _shifts(file)
    for position, line in enumerate(file.lines[:TRAINING_LINES], 1):
        home = position + shifts.get(position, 0)
        usual = USUAL_KEYS.get(position, "a banner or ##" if position in FILLERS else "an option")
        if home != position:
            raise _shifted(line, position, usual, home)
        misplaced_banner = line.text.startswith("==") and position not in (*FILLERS, TRAINING_LINES)
        if misplaced_banner or (position in FILLERS and not line.is_filler and line.key != "null"):
            raise line.error(
                f"line {position} should be {usual}, but holds {line.text[:40]!r}: "
                "a line at or before this one is missing or extra",
            )
    _check_length(file, TRAINING_LINES - 1, TRAINING_LINES)


def check_positions(file: ClassicFile, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
    """For the short kinds. The keys are those from line 2 on; a script's flags may have others."""
    keys = [*needed, *optional]
    for position, usual in enumerate(keys[: len(file.lines) - 1], 2):
        line = file[position]
        if line.key == usual:
            continue
        if line.key and line.key in keys:
            raise _shifted(line, position, usual or "an option", keys.index(line.key) + 2)
        is_wrong = line.is_filler or (usual and not usual.startswith("--"))
        if is_wrong and position <= len(needed) + 1:
            raise line.error(
                f"line {position} should be {usual or 'an option'}, but holds {line.text[:40]!r}"
            )
    _check_length(file, len(needed) + 1, len(needed) + 1)
