"""PaddleOCR's model config, key for key. `ignored_keys` are its keys that change nothing here."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rscan.config.dictionary import BUILT_IN_PATH
from tipc_common.files.yamlfile import Section, Share


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _off(value: bool) -> bool:
    if value:
        raise ValueError("rscan has no such feature, so this must be false")
    return value


Off = Annotated[bool, AfterValidator(_off)]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Width = Annotated[int, Field(ge=1, le=8192)]
Depth = Annotated[int, Field(ge=1, le=100)]
Rate = Annotated[float, Field(ge=0)]
Decay = Annotated[float, Field(ge=0, lt=1)]
FilePath = Annotated[str, BeforeValidator(lambda path: str(path).replace("\\", "/"))]


class GlobalSection(Section):
    ignored_keys = frozenset(
        {"use_visualdl", "use_wandb", "infer_mode", "debug", "distributed", "to_static"}
        | {"profiler_options", "print_mem_info", "d2s_train_image_shape", "model_name"}
        | {"character_type", "log_ranks", "export_with_pir", "find_unused_parameters", "algorithm"}
        | {"pdx_model_name", "uniform_output_enabled", "infer_visual_type", "save_visual"}
        | {"amp_custom_black_list", "amp_custom_white_list"}
        | {"paths_start_here"}  # `load_config` has acted on it
    )
    use_gpu: bool = False
    use_xpu: Off = False
    use_npu: Off = False
    use_mlu: Off = False
    use_gcu: Off = False
    use_sync_bn: Off = False
    seed: Whole = 1024
    epoch_num: Count = 1
    max_steps: Count | None = None
    log_smooth_window: Count = 20
    print_batch_step: Count = 20
    cal_metric_during_train: bool = False
    save_model_dir: FilePath = "./output"
    save_epoch_step: Count = 1
    save_batch_step: Count = 2000
    eval_batch_step: Annotated[
        tuple[Whole, Count], BeforeValidator(lambda v: [0, v] if isinstance(v, str) else v)
    ] = (0, 2000)
    pretrained_model: FilePath | None = None
    checkpoints: FilePath | None = None
    new_charset: bool = False
    pretrained_dict_path: FilePath | None = None
    max_lossy_labels: Share = 0.2
    save_inference_dir: FilePath | None = None
    infer_img: FilePath | None = None
    save_res_path: FilePath | None = None
    character_dict_path: FilePath = BUILT_IN_PATH
    max_text_length: Annotated[int, Field(ge=3, le=1024)] = 40
    use_space_char: bool = False
    rm_symbol: bool = False
    use_amp: bool = False
    amp_level: Literal["O1"] = "O1"
    amp_dtype: Literal["float16", "bfloat16"] = "float16"
    scale_loss: Annotated[float, Field(gt=0)] = 1.0
    use_dynamic_loss_scaling: bool = False


class RateSection(Section):
    name: Literal["Piecewise", "Const", "Cosine"] = "Const"
    learning_rate: Rate | None = None
    decay_epochs: list[Rate] = Field(default_factory=list)
    values: list[Rate] = Field(default_factory=list)
    warmup_epoch: Rate = 0

    @model_validator(mode="after")
    def _complete(self) -> "RateSection":
        if self.name != "Piecewise":
            if self.learning_rate is None:
                raise ValueError(f"{self.name} needs learning_rate")
        elif self.learning_rate is not None:
            raise ValueError("Piecewise takes its rates from values, not from learning_rate")
        elif len(self.values) != len(self.decay_epochs) + 1:
            raise ValueError("values needs one entry more than decay_epochs")
        elif self.decay_epochs != sorted(self.decay_epochs):
            raise ValueError("decay_epochs must rise")
        return self


class RegularizerSection(Section):
    name: Literal["L2"] = "L2"
    factor: Rate = 0


class OptimizerSection(Section):
    name: Literal["Adam"] = "Adam"
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    epsilon: Annotated[float, Field(gt=0)] = 1e-8
    clip_norm_global: Annotated[float, Field(gt=0)] | None = None
    lr: RateSection
    regularizer: RegularizerSection = RegularizerSection()


class BackboneSection(Section):
    name: Literal["ResNet31"] = "ResNet31"
    init_type: Literal["KaimingNormal"] | None = None
    channels: Annotated[tuple[Width, ...], Field(min_length=6, max_length=7)] = (
        64,
        128,
        256,
        256,
        512,
        512,
        512,
    )
    layers: tuple[Depth, Depth, Depth, Depth] = (1, 2, 5, 3)
    last_stage_pool: bool = False


class HeadSection(Section):
    name: Literal["RobustScannerHead"] = "RobustScannerHead"
    enc_outchannles: Width = 128
    hybrid_dec_rnn_layers: Depth = 2
    hybrid_dec_dropout: Decay = 0
    position_dec_rnn_layers: Depth = 2
    start_idx: int | None = None
    padding_idx: int | None = None
    mask: bool = True
    encode_value: bool = False
    max_text_length: int | None = None


class ArchitectureSection(Section):
    model_type: Literal["rec"] = "rec"
    algorithm: Literal["RobustScanner"] = "RobustScanner"
    Transform: None = None
    Neck: None = None
    Backbone: BackboneSection = BackboneSection()
    Head: HeadSection = HeadSection()

    model_config = Section.model_config | {"protected_namespaces": ()}


class LossSection(Section):
    name: Literal["SARLoss"] = "SARLoss"


class PostProcessSection(Section):
    name: Literal["SARLabelDecode"] = "SARLabelDecode"


class MetricSection(Section):
    name: Literal["RecMetric"] = "RecMetric"
    main_indicator: Literal["acc", "norm_edit_dis"] = "acc"
    is_filter: bool = False
    ignore_space: bool = True


class DecodeSection(Section):
    img_mode: Literal["BGR", "RGB"] = "BGR"
    channel_first: Off = False


class ResizeSection(Section):
    image_shape: tuple[Count, Width, Width, Width]
    width_downsample_ratio: Annotated[float, Field(ge=1 / 8192, le=1)] = 0.25
    max_text_length: int | None = None

    @model_validator(mode="after")
    def _possible(self) -> "ResizeSection":
        channels, _, least, greatest = self.image_shape
        if channels not in (1, 3) or least > greatest:
            raise ValueError("image_shape is channels (1 or 3), height, least and greatest width")
        return self


class AugmentSection(Section):
    tia_prob: Share = 0.4
    crop_prob: Share = 0.4
    blur_prob: Share = 0.4
    hsv_aug_prob: Share = 0.4
    jitter_prob: Share = 0.4
    noise_prob: Share = 0.4
    reverse_prob: Share = 0.4


class TransformSection(Section):
    ignored_keys = frozenset({"SARLabelEncode", "KeepKeys"})
    DecodeImage: DecodeSection | None = None
    RecAug: AugmentSection | None = None
    RobustScannerRecResizeImg: ResizeSection | None = None


def _with_defaults(transform: Any) -> Any:
    """A transform named without settings is still asked for."""
    if isinstance(transform, dict):
        return {name: settings or {} for name, settings in transform.items()}
    return transform


class DatasetSection(Section):
    ignored_keys = frozenset({"ext_op_transform_idx", "ds_width"})
    name: Literal["SimpleDataSet", "LMDBDataSet", "FolderDataSet"]
    data_dir: FilePath
    label_file_list: Annotated[list[FilePath], BeforeValidator(_listed)] = Field(
        default_factory=list
    )
    ratio_list: Annotated[list[Share], BeforeValidator(_listed)] = Field(default_factory=list)
    delimiter: Annotated[str, Field(min_length=1)] = "\t"
    transforms: list[Annotated[TransformSection, BeforeValidator(_with_defaults)]]

    @model_validator(mode="after")
    def _complete(self) -> "DatasetSection":
        if self.name == "SimpleDataSet" and not self.label_file_list:
            raise ValueError("SimpleDataSet needs label_file_list")
        files = len(self.label_file_list) if self.name == "SimpleDataSet" else 1
        if len(self.ratio_list) not in (0, 1, files):
            raise ValueError("ratio_list needs one share, or one for each label file")
        if sum(t.RobustScannerRecResizeImg is not None for t in self.transforms) != 1:
            raise ValueError("transforms needs one RobustScannerRecResizeImg")
        return self

    @property
    def resize(self) -> ResizeSection:
        return next(filter(None, (t.RobustScannerRecResizeImg for t in self.transforms)))

    @property
    def rgb(self) -> bool:
        return any(t.DecodeImage and t.DecodeImage.img_mode == "RGB" for t in self.transforms)

    @property
    def augment(self) -> AugmentSection | None:
        return next(filter(None, (t.RecAug for t in self.transforms)), None)


class LoaderSection(Section):
    ignored_keys = frozenset({"use_shared_memory", "num_sections"})
    batch_size_per_card: Count
    shuffle: bool = False
    drop_last: bool = False
    num_workers: Whole = 0


class DataSection(Section):
    dataset: DatasetSection
    loader: LoaderSection


class Settings(Section):
    ignored_keys = frozenset({"profiler_options", "wandb"})
    Global: GlobalSection = GlobalSection()
    Optimizer: OptimizerSection | None = None
    Architecture: ArchitectureSection
    Loss: LossSection = LossSection()
    PostProcess: PostProcessSection = PostProcessSection()
    Metric: MetricSection = MetricSection()
    Train: DataSection | None = None
    Eval: DataSection | None = None
