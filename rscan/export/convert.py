"""A checkpoint to a static graph: Paddle Inference's, ONNX's, and ONNX's in int8."""

import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rscan import runtime
from rscan.config.spec import ModelSpec
from rscan.console import start_logging
from rscan.data.batches import Batch
from rscan.export.folder import GROUP, ONNX_FILES, write_record
from tipc_common.errors import RunError
from tipc_common.files import atomic

ONNX_OPSET = 16


def export_model(
    prefix: str | Path,
    spec: ModelSpec,
    folder: Path,
    onnx: bool,
    calibration: Iterable[Batch] | None = None,
) -> None:
    """With `calibration`, an int8 model is written beside the float32 ONNX one."""
    if onnx:
        runtime.require("paddle2onnx")
    runtime.start_paddle(gpu=False)
    from rscan.export.static import save_static

    with atomic.publishing(folder, GROUP) as draft:
        save_static(prefix, spec, draft / GROUP)
        if onnx:
            (draft / ONNX_FILES["fp32"]).write_bytes(_to_onnx(draft))
        if calibration is not None:
            from rscan.export.quantise import quantise

            quantise(draft / ONNX_FILES["fp32"], draft / ONNX_FILES["int8"], calibration)
        write_record(draft, spec)


def export_outline(prefix: str | Path, spec: ModelSpec) -> bytes:
    """An ONNX graph that takes its wide kernels as inputs, under their names in the checkpoint.

    The converter holds several copies of every weight, so leaving these out saves most of its
    time and memory.
    """
    runtime.require("paddle2onnx")
    runtime.start_paddle(gpu=False)
    from rscan.export.static import save_static

    with tempfile.TemporaryDirectory() as folder:
        save_static(prefix, spec, Path(folder, GROUP), outline=True)
        return _to_onnx(Path(folder))


def in_own_process(export: Callable[..., Any], *arguments: object) -> Any:
    """So that Paddle's memory is given back before an engine starts."""
    if "paddle" in sys.modules and not sys.modules["paddle"].is_compiled_with_cuda():
        return export(*arguments)  # the memory is spent already
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_logging) as child:
            return child.submit(export, *arguments).result()
    except BrokenExecutor:
        raise RunError("the export for this engine crashed; --engine eager needs none") from None


def _to_onnx(folder: Path) -> bytes:
    import paddle2onnx

    program = next(path for path in folder.iterdir() if path.suffix in (".json", ".pdmodel"))
    # Given a file to write, it would also run an optimiser that tries to install packages.
    weights = folder / "inference.pdiparams"
    model = paddle2onnx.export(str(program), str(weights), opset_version=ONNX_OPSET, verbose=False)
    return bytes(model)
