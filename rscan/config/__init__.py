"""A model config: the file, its overrides, and the model that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rscan.config.bundled import find_config, with_bundled_paths
from rscan.config.charset import Charset
from rscan.config.dictionary import load_charset
from rscan.config.overrides import apply_override, parse_overrides
from rscan.config.paths import with_own_paths
from rscan.config.schema import DataSection, Settings
from rscan.config.spec import ModelSpec
from tipc_common.errors import InputError
from tipc_common.files.yamlfile import Keys, read_yaml


@dataclass(frozen=True)
class Config:
    path: Path
    settings: Settings
    spec: ModelSpec
    gpu: bool | None  # True: demanded. None: wished for in the file, so the CPU may stand in.

    @property
    def weights_prefix(self) -> str:
        prefix = self.settings.Global.checkpoints or self.settings.Global.pretrained_model
        if not prefix:
            raise InputError("no weights are named; add -o Global.pretrained_model=PREFIX")
        return prefix

    def data(self, name: str) -> DataSection:
        section: DataSection | None = getattr(self.settings, name)
        if section is None:
            raise InputError(f"{self.path} has no {name} section")
        return section


def load_config(given: Path, options: Sequence[str] = ()) -> Config:
    path = find_config(given)
    document = read_yaml(path)
    if path != given:
        document = replace(document, data=with_bundled_paths(document.data))
    document = replace(document, data=with_own_paths(document.data, path))
    overrides = parse_overrides(options)
    for key, value in overrides.items():
        apply_override(document.data, key, value)

    def where(keys: Keys) -> str:
        dotted = ".".join(map(str, keys)) + "."
        typed = any(dotted.startswith(f"{key}.") or key.startswith(dotted) for key in overrides)
        return "-o" if typed else document.where(keys)

    settings = document.validate(Settings, where)
    if "Global.max_text_length" in overrides:
        settings = _with_one_length(settings)
    wish = True if "Global.use_gpu" in overrides else None
    return Config(path, settings, _spec(path, settings), settings.Global.use_gpu and wish)


def _with_one_length(settings: Settings) -> Settings:
    """The file repeats the length through an anchor, which an override of Global cannot reach."""
    data = settings.model_dump(exclude_none=True)
    data["Architecture"]["Head"].pop("max_text_length", None)
    for name in ("Train", "Eval"):
        for transform in data[name]["dataset"]["transforms"] if name in data else ():
            transform.get("RobustScannerRecResizeImg", {}).pop("max_text_length", None)
    return Settings.model_validate(data)


def _check_token_ids(path: Path, settings: Settings, charset: Charset) -> None:
    for key, derived in (("start_idx", charset.start), ("padding_idx", charset.padding)):
        stated = getattr(settings.Architecture.Head, key)
        if stated not in (None, derived):
            raise InputError(
                f"{path}: Architecture.Head.{key} is {stated}, but a charset of "
                f"{len(charset.characters)} makes it {derived}. Check Global.character_dict_path "
                "and Global.use_space_char; start_idx and padding_idx may be left out"
            )


def _spec(path: Path, settings: Settings) -> ModelSpec:
    general = settings.Global
    architecture = settings.Architecture
    backbone = architecture.Backbone
    head = architecture.Head
    charset = load_charset(general.character_dict_path, general.use_space_char)
    _check_token_ids(path, settings, charset)
    datasets = [section.dataset for section in (settings.Train, settings.Eval) if section]
    if not datasets:
        raise InputError(f"{path} needs a Train or an Eval section, which gives the image shape")
    if len({(d.resize.image_shape, d.resize.width_downsample_ratio, d.rgb) for d in datasets}) > 1:
        raise InputError(
            f"{path}: Train and Eval differ in image_shape, width_downsample_ratio or img_mode"
        )
    lengths = {head.max_text_length, *(dataset.resize.max_text_length for dataset in datasets)}
    if others := lengths - {None, general.max_text_length}:
        raise InputError(
            f"{path}: Global.max_text_length is {general.max_text_length}, "
            f"but the head or the resize transform has {others.pop()}"
        )
    resize = datasets[0].resize
    channels, height, min_width, max_width = resize.image_shape
    return ModelSpec(
        characters=charset.characters,
        max_length=general.max_text_length,
        remove_symbols=general.rm_symbol,
        image_channels=channels,
        rgb=datasets[0].rgb,
        height=height,
        min_width=min_width,
        max_width=max_width,
        width_multiple=int(1 / resize.width_downsample_ratio),
        channels=backbone.channels,
        layers=backbone.layers,
        last_stage_pool=backbone.last_stage_pool,
        key_width=head.enc_outchannles,
        hybrid_layers=head.hybrid_dec_rnn_layers,
        hybrid_dropout=head.hybrid_dec_dropout,
        position_layers=head.position_dec_rnn_layers,
        mask=head.mask,
        encode_value=head.encode_value,
    )
