"""Reading images from Python."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from rscan.config import load_config
from rscan.config.spec import ModelSpec
from rscan.data.images.decode import decode_image, read_file
from rscan.data.images.preprocess import prepare
from rscan.engines import engine_class
from rscan.engines.base import Engine, Options
from rscan.evaluation.reading import Reading, decode
from rscan.export.folder import ONNX_FILES, open_export
from rscan.model.checkpoint import load_checkpoint
from rscan.runtime import installed
from tipc_common.bundled import ROOT
from tipc_common.errors import InputError

BUNDLED_MODEL = ROOT / "golden/lite/model"
BATCH_SIZE = 16

Image = str | os.PathLike[str] | bytes | np.ndarray


def recorded_spec(prefix: str | Path) -> ModelSpec:
    checkpoint = load_checkpoint(prefix)
    if checkpoint.spec is None:
        raise InputError(f"{checkpoint.path} does not describe its model; name its config too")
    return checkpoint.spec


def _pixels(image: Image) -> np.ndarray:
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"expected BGR uint8 [H, W, 3], got {image.dtype} {list(image.shape)}")
        return image
    if isinstance(image, bytes):
        return decode_image(image)
    try:
        return decode_image(read_file(Path(image)))
    except InputError as error:
        raise InputError(f"{image}: {error}") from None


class Recogniser:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def read(self, images: Iterable[Image]) -> list[Reading]:
        """Each image is a path, a file's bytes, or a BGR array."""
        if isinstance(images, str | bytes | os.PathLike):
            raise InputError("read takes a list of images; wrap a single one in [ ]")
        spec = self.engine.spec
        readings = []
        remaining = iter(images)
        while batch := list(islice(remaining, BATCH_SIZE)):
            readings += decode(self.engine.run(*prepare([_pixels(i) for i in batch], spec)), spec)
        return readings


def load(
    model: str | os.PathLike[str] = BUNDLED_MODEL,
    config: str | os.PathLike[str] | None = None,
    gpu: bool = False,
) -> Recogniser:
    """Load an export's folder or a checkpoint's prefix. PaddleOCR's checkpoints need `config`."""
    path = Path(model)
    if path.is_dir():
        export = open_export(path)
        onnx = ONNX_FILES["fp32"] in export.files and installed("onnxruntime")
        engine = engine_class("onnx" if onnx else "paddle")
        return Recogniser(engine.from_export(export, Options(gpu)))
    spec = load_config(Path(config)).spec if config else recorded_spec(path)
    return Recogniser(engine_class("eager").from_checkpoint(path, spec, Options(gpu)))
