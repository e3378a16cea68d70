import logging
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from rscan import runtime
from rscan.config import Config, load_config
from rscan.data.batches import Batch, load_batch
from rscan.data.sets import Dataset, ImageFiles, open_configured, open_place
from rscan.evaluation.results import open_results
from rscan.export.convert import export_model
from rscan.export.folder import open_export
from tipc_common.errors import InputError
from tipc_common.files.datasets import LABEL_FILE, LMDB_FILE, folders_holding

log = logging.getLogger(__name__)

CALIBRATION_IMAGES = 128


def _calibration(place: Path | None, config: Config) -> Iterator[Batch]:
    if place is None:
        data = open_configured(config.data("Train").dataset)
    elif any(folders_holding(place, LABEL_FILE, LMDB_FILE)):
        data = open_place(place)
    else:
        data = Dataset([ImageFiles([place])])
    return (load_batch([record], config.spec) for record in data.sampled(CALIBRATION_IMAGES))


def export(arguments: Namespace) -> None:
    config = load_config(arguments.config, arguments.opt)
    results = open_results(arguments.results)
    folder = config.settings.Global.save_inference_dir
    int8 = arguments.precision == "int8"
    if not folder:
        raise InputError("no output folder is named; add -o Global.save_inference_dir=DIR")
    if arguments.calibration and not int8:
        raise InputError("--calibration is for --precision int8")
    calibration = _calibration(arguments.calibration, config) if int8 else None
    export_model(
        config.weights_prefix, config.spec, Path(folder), arguments.onnx or int8, calibration
    )
    log.info("inference model is saved to %s", Path(folder, "inference"))
    if results:
        size = sum(Path(folder, name).stat().st_size for name in open_export(Path(folder)).files)
        results.summary({"bytes": size}, runtime.describe("", False, arguments.precision))
