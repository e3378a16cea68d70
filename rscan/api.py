"""Reading images from Python."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import PIL.Image

from rscan.config import load_config
from rscan.config.bundled import MODELS, find_model
from rscan.config.spec import ModelSpec
from rscan.data.images.decode import decode_image, pixels_of, read_file
from rscan.data.images.preprocess import prepare
from rscan.engines import engine_class
from rscan.engines.base import Engine, Options
from rscan.evaluation.reading import Reading, decode
from rscan.export.folder import ONNX_FILES, open_export
from rscan.model.checkpoint import load_checkpoint
from rscan.runtime import installed
from tipc_common.errors import InputError

BUNDLED_MODEL = MODELS["reader"]
BATCH_SIZE = 16

Image = str | os.PathLike[str] | bytes | np.ndarray | PIL.Image.Image


def recorded_spec(prefix: str | Path) -> ModelSpec:
    checkpoint = load_checkpoint(prefix)
    if checkpoint.spec is None:
        raise InputError(f"{checkpoint.path} does not describe its model; name its config too")
    return checkpoint.spec


def _pixels(image: Image) -> np.ndarray:
    if isinstance(image, PIL.Image.Image):
        return pixels_of(image)
    if isinstance(image, np.ndarray):
        colour = np.atleast_3d(image) if image.ndim == 2 else image
        if image.dtype != np.uint8 or colour.shape[2:] not in ((1,), (3,)) or not image.size:
            found = f"{image.dtype} {list(image.shape)}"
            raise InputError(f"expected BGR uint8 [H, W, 3] or grey [H, W], got {found}")
        return np.ascontiguousarray(np.broadcast_to(colour, (*colour.shape[:2], 3)))
    if isinstance(image, bytes):
        return decode_image(image)
    try:
        return decode_image(read_file(Path(image)))
    except InputError as error:
        raise InputError(f"{image}: {error}") from None


def _positive(name: str, value: int) -> int:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"{name} must be a whole number above 0, not {value!r}")
    return value


class Recogniser:
    def __init__(self, engine: Engine, batch_size: int) -> None:
        self.engine = engine
        self.batch_size = batch_size

    def read(self, images: Iterable[Image], batch_size: int | None = None) -> list[Reading]:
        """Each image is a path, a file's bytes, a BGR or grey array, or a PIL image."""
        size = _positive("batch_size", self.batch_size if batch_size is None else batch_size)
        if isinstance(images, str | bytes | os.PathLike | PIL.Image.Image):
            raise InputError("read takes a list of images; wrap a single one in [ ]")
        spec = self.engine.spec
        readings = []
        remaining = iter(images)
        while batch := list(islice(remaining, size)):
            readings += decode(self.engine.run(*prepare([_pixels(i) for i in batch], spec)), spec)
        return readings


def load(
    model: str | os.PathLike[str] = BUNDLED_MODEL,
    config: str | os.PathLike[str] | None = None,
    gpu: bool = False,
    *,
    batch_size: int = BATCH_SIZE,
    threads: int | None = None,
) -> Recogniser:
    """Load an export's folder, a checkpoint's prefix, `reader` or `lite`.

    PaddleOCR's checkpoints need `config`.
    """
    path = find_model(Path(model))
    options = Options(gpu, threads=None if threads is None else _positive("threads", threads))
    _positive("batch_size", batch_size)
    if path.is_dir():
        export = open_export(path)
        onnx = ONNX_FILES["fp32"] in export.files and installed("onnxruntime")
        engine = engine_class("onnx" if onnx else "paddle")
        return Recogniser(engine.from_export(export, options), batch_size)
    spec = load_config(Path(config)).spec if config else recorded_spec(path)
    return Recogniser(engine_class("eager").from_checkpoint(path, spec, options), batch_size)
