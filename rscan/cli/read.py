"""`predict` and `infer`: images without labels."""

import logging
import time
from argparse import Namespace
from contextlib import nullcontext
from itertools import count
from pathlib import Path

import numpy as np

from rscan import console
from rscan.api import BUNDLED_MODEL, recorded_spec
from rscan.config import load_config
from rscan.config.dictionary import load_charset
from rscan.config.overrides import parse_overrides
from rscan.data.batches import Batch
from rscan.data.images.preprocess import prepare
from rscan.data.sets import Dataset, ImageFiles
from rscan.engines import engine_class, fastest_engine
from rscan.engines.base import Engine, Options
from rscan.evaluation.reading import Keep, Reading, Readings, read_set
from rscan.evaluation.results import open_results
from rscan.export.folder import ONNX_FILES, Export, open_export
from rscan.model.checkpoint import load_checkpoint
from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.results.writer import ResultWriter

log = logging.getLogger(__name__)


def _announce(batch: Batch, readings: list[Reading]) -> None:
    for record, reading in zip(batch.records, readings, strict=True):
        log.info("Predicts of %s:%r", record.origin, (reading.text, round(reading.confidence, 6)))


def _write(results: ResultWriter | None, readings: Readings, engine: Engine) -> None:
    if results:
        readings.write(results)
        samples = len(readings.rows)
        results.summary(
            {
                "samples": samples,
                "skipped": len(readings.skipped),
                "fps": samples / readings.seconds,
            },
            engine.runtime,
        )


def predict(arguments: Namespace) -> None:
    places = arguments.images
    listing = None
    gpu: bool | None = False
    if arguments.config:
        config = load_config(arguments.config, arguments.opt)
        general = config.settings.Global
        prefix = config.weights_prefix
        spec = config.spec
        gpu = config.gpu
        places = places or [Path(place) for place in [general.infer_img] if place]
        listing = general.save_res_path
    else:
        overrides = parse_overrides(arguments.opt)
        prefix = overrides.pop("Global.pretrained_model", None) or str(BUNDLED_MODEL)
        if overrides:
            raise InputError(f"-o {next(iter(overrides))} needs a config: add -c CONFIG")
        spec = recorded_spec(prefix)
    if not places:
        raise InputError("no images are named; list them, or set Global.infer_img")
    if arguments.attention and arguments.engine not in (None, "eager"):
        raise InputError("--attention needs --engine eager")
    looks_inside = arguments.attention or arguments.layers
    name = arguments.engine or ("eager" if looks_inside else fastest_engine(gpu, exports=False))
    images = ImageFiles(places)
    results = open_results(arguments.results)
    options = Options(gpu, arguments.precision, images=len(images))
    engine = engine_class(name).from_checkpoint(prefix, spec, options)
    weights = load_checkpoint(prefix).weights if arguments.attention else {}
    numbers = count(1)

    def on_batch(batch: Batch, readings: list[Reading]) -> None:
        for record, reading in zip(batch.records, readings, strict=True):
            log.info("infer_img: %s", record.origin)
            log.info("\t result: %s\t%s", reading.text, round(reading.confidence, 6))
        _announce(batch, readings)
        if arguments.attention:
            from rscan.evaluation.attention import draw_attention

            for record, image, ratio in zip(
                batch.records, batch.images, batch.valid_ratio, strict=True
            ):
                # The number keeps a.jpg and a.png apart.
                name = f"{next(numbers):04d}-{Path(record.id).stem}.png"
                draw_attention(engine, weights, image, ratio, arguments.attention / name)

    keep: Keep = "layers" if arguments.layers else "logits" if results else "texts"
    readings = read_set(
        engine,
        Dataset([images]),
        engine.cpu_batch,
        keep,
        on_batch=on_batch,
        skip_unreadable=arguments.skip_unreadable,
    )
    _write(results, readings, engine)
    if listing:
        lines = (
            f"{images.files[row.number][1]}\t{row.reading.text}\t{row.reading.confidence:.6f}\n"
            for row in readings.rows
        )
        atomic.write_bytes(Path(listing), "".join(lines).encode(errors="surrogateescape"))


def _check_flags(arguments: Namespace, export: Export) -> None:
    """PaddleOCR's flags describe the model. The export knows better, so they may only agree."""
    spec = export.spec

    def contradiction(flag: str, truth: object) -> InputError:
        return InputError(f"--{flag}={getattr(arguments, flag)} contradicts the export: {truth}")

    if arguments.rec_algorithm not in (None, "RobustScanner"):
        raise contradiction("rec_algorithm", "it is RobustScanner")
    shape = ",".join(map(str, spec.image_shape))
    short_shape = f"{spec.image_channels},{spec.height},{spec.max_width}"
    if (arguments.rec_image_shape or shape).replace(" ", "") not in (shape, short_shape):
        raise contradiction("rec_image_shape", f"its shape is {shape}")
    entries = list(spec.characters)
    listed = []
    if arguments.rec_char_dict_path:
        given = load_charset(arguments.rec_char_dict_path, use_space=False)
        listed = list(given.characters)
        if entries not in (listed, [*listed, " "]):
            raise contradiction("rec_char_dict_path", given.difference(spec.charset))
    appended = len(entries) > len(listed) if listed else entries[-1] == " "
    if arguments.use_space_char not in (None, appended) and listed[-1:] != [" "]:
        raise contradiction(
            "use_space_char", f"it has {len(entries)} characters, ending in {entries[-1]!r}"
        )
    for precision, name in ONNX_FILES.items():
        named = arguments.rec_model_dir.name == name
        if named and not (
            arguments.use_onnx and (precision == "int8") == (arguments.precision == "int8")
        ):
            raise contradiction(
                "rec_model_dir", f"that file needs --use_onnx=True --precision={precision}"
            )


def infer(arguments: Namespace) -> None:
    export = open_export(arguments.rec_model_dir)
    size = arguments.rec_batch_num
    _check_flags(arguments, export)
    data = Dataset([ImageFiles([arguments.image_dir])])
    results = open_results(arguments.results)
    options = Options(
        gpu=arguments.use_gpu,
        precision=arguments.precision,
        threads=arguments.cpu_threads,
        onednn=arguments.enable_mkldnn,
        tensorrt_batch=size if arguments.use_tensorrt else 0,
    )
    engine = engine_class("onnx" if arguments.use_onnx else "paddle").from_export(export, options)
    folder = arguments.save_log_path
    with console.logging_to(folder / "infer.log") if folder else nullcontext():
        if arguments.benchmark or arguments.warmup:
            blank = np.zeros((48, 160, 3), np.uint8)
            engine.run(*prepare([blank] * min(size, len(data)), export.spec))
        began = time.perf_counter()
        readings = read_set(
            engine,
            data,
            size,
            "logits" if results else "texts",
            on_batch=_announce,
            skip_unreadable=arguments.skip_unreadable,
        )
        if arguments.benchmark:
            log.info("%s", ", ".join(f"{key}: {value}" for key, value in engine.runtime.items()))
            log.info("total time spent(s): %.4f", time.perf_counter() - began)
            log.info("inference_time(ms): %.4f", 1000 * readings.seconds / len(data))
        log.info("fps:%s", len(data) / readings.seconds)
    _write(results, readings, engine)
