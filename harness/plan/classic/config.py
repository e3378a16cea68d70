"""A classic config by the meaning of its lines. Only this file knows their positions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from harness.plan.classic.lines import ClassicFile, Line, read_classic_lines


class TrainerLines(NamedTuple):
    train: Line
    export: Line
    quantised: bool = False


@dataclass(frozen=True)
class ClassicConfig:
    path: Path
    keys: frozenset[str]  # those that --set can name
    model_name: Line
    python: Line
    gpu_list: Line
    train_use_gpu: Line
    autocast: Line
    epochs: Line
    save_model_dir: Line
    train_batch: Line
    pretrained_model: Line
    checkpoint_name: Line
    train_images: Line
    train_option: Line
    trainer_list: Line
    normal: TrainerLines
    special: tuple[TrainerLines, ...]
    spare_trainer: Line  # the driver runs the normal script under this name
    to_static: Line | None
    eval_script: Line
    eval_option: Line
    export_dir: Line
    export_weights: Line
    inference_dir: Line
    infer_models: Line
    infer_exports: Line
    infer_quantised: Line
    infer_script: Line
    infer_use_gpu: Line
    mkldnn: Line
    cpu_threads: Line
    infer_batch: Line
    tensorrt: Line
    precision: Line
    model_dir: Line
    images: Line
    benchmark: Line
    infer_option: Line


def _names(line: Line) -> set[str]:
    """A flag's dashes may be left out."""
    return set() if line.is_filler or line.key == "null" else {line.key, line.key.lstrip("-")}


def _overridden(file: ClassicFile, values: Mapping[str, str]) -> ClassicFile:
    lines = list(file.lines)
    for key, value in values.items():
        lines = [line.with_value(value) if key in _names(line) else line for line in lines]
    return replace(file, lines=tuple(lines))


def read_classic(path: Path, values: Mapping[str, str] = {}) -> ClassicConfig:
    """`values` replace those of the lines with their keys."""
    file = _overridden(read_classic_lines(path), values)
    after_banner = {above.text.strip("="): line for above, line in pairwise(file.lines)}
    return ClassicConfig(
        path=path,
        keys=frozenset(name for line in file.lines for name in _names(line)),
        model_name=file[2],
        python=file[3],
        gpu_list=file[4],
        train_use_gpu=file[5],
        autocast=file[6],
        epochs=file[7],
        save_model_dir=file[8],
        train_batch=file[9],
        pretrained_model=file[10],
        checkpoint_name=file[11],
        train_images=file[12],
        train_option=file[13],
        trainer_list=file[15],
        normal=TrainerLines(file[16], file[30]),
        special=(
            TrainerLines(file[17], file[31], quantised=True),
            TrainerLines(file[18], file[32]),
            TrainerLines(file[19], file[33]),
            TrainerLines(file[21], file[35]),
        ),
        spare_trainer=file[20],
        to_static=after_banner.get("to_static_train_benchmark_params"),
        eval_script=file[24],
        eval_option=file[25],
        export_dir=file[28],
        export_weights=file[29],
        inference_dir=file[36],
        infer_models=file[37],
        infer_exports=file[38],
        infer_quantised=file[39],
        infer_script=file[40],
        infer_use_gpu=file[41],
        mkldnn=file[42],
        cpu_threads=file[43],
        infer_batch=file[44],
        tensorrt=file[45],
        precision=file[46],
        model_dir=file[47],
        images=file[48],
        benchmark=file[50],
        infer_option=file[51],
    )
