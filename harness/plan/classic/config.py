"""A config that trains, by the meaning of its lines."""

from dataclasses import dataclass
from typing import NamedTuple

from harness.plan.classic.lines import ClassicFile, Line
from harness.plan.classic.matrix import InferenceLines


class TrainerLines(NamedTuple):
    train: Line
    export: Line
    quantised: bool = False


@dataclass(frozen=True)
class TrainingConfig:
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
    inference: InferenceLines


def training_config(file: ClassicFile) -> TrainingConfig:
    to_static = file.section("to_static_train_benchmark_params")
    return TrainingConfig(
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
        to_static=file[to_static] if to_static else None,
        eval_script=file[24],
        eval_option=file[25],
        export_dir=file[28],
        export_weights=file[29],
        inference_dir=file[36],
        infer_models=file[37],
        infer_exports=file[38],
        infer_quantised=file[39],
        inference=InferenceLines.at(file, 40, file.blank(), file[50], file[51]),
    )
