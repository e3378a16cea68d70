"""From a checkpoint or an export to a running engine."""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from importlib import metadata
from pathlib import Path

from rscan import runtime
from rscan.checkpoint import load_checkpoint
from rscan.engines import Engine
from rscan.export import export_model, export_outline
from rscan.exported import ONNX_FILES, Export, open_export
from rscan.spec import ModelSpec
from tipc_common.errors import InputError, RunError


def fastest_engine(gpu: bool | None) -> str:
    if gpu or (gpu is None and any(metadata.distributions(name="paddlepaddle-gpu"))):
        return "eager"
    if not runtime.installed("paddle") and runtime.installed("torch"):
        return "reference"
    return "onnx" if all(map(runtime.installed, ("onnxruntime", "paddle2onnx"))) else "paddle"


def from_checkpoint(
    name: str, prefix: str | Path, spec: ModelSpec, gpu: bool | None, precision: str = "fp32"
) -> Engine:
    if name == "reference":
        runtime.require("torch")
        from rscan.engines.reference import ReferenceEngine

        return ReferenceEngine(load_checkpoint(prefix), spec, gpu, precision)
    if name == "eager":
        checkpoint = load_checkpoint(prefix)
        on_gpu = runtime.start_paddle(gpu, tf32=precision == "tf32")
        from rscan.engines.eager import EagerEngine
        from rscan.model.network import trained_network

        return EagerEngine(trained_network(checkpoint, spec), on_gpu, precision)
    if precision == "int8":
        raise InputError("int8 needs calibration: export it first, then name that with --export")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if name == "onnx" and not _onnx_has_gpu(gpu):
            _in_own_process(export_outline, prefix, spec, folder)
            return _from_outline(folder / ONNX_FILES["fp32"], prefix, spec, precision)
        _in_own_process(export_model, prefix, spec, folder, name == "onnx")
        return from_export(open_export(folder), name == "onnx", gpu, precision)


def _onnx_has_gpu(wanted: bool | None) -> bool:
    runtime.require("onnxruntime")
    from rscan.engines.onnx import has_cuda

    return runtime.choose_gpu(wanted, has_cuda(), "ONNX Runtime")


def _in_own_process(work: Callable[..., None], *arguments: object) -> None:
    """So that Paddle's memory is given back before the engine starts."""
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            child.submit(work, *arguments).result()
    except BrokenExecutor:
        raise RunError("the export for this engine crashed; --engine eager needs none") from None


def _from_outline(outline: Path, prefix: str | Path, spec: ModelSpec, precision: str) -> Engine:
    import onnx

    from rscan import winograd
    from rscan.engines.onnx import OnnxEngine

    model = onnx.load(outline)
    kernels = winograd.rewrite(model, load_checkpoint(prefix).weights.pop)
    return OnnxEngine(model.SerializeToString(), spec, False, precision, kernels=kernels)


def from_export(
    export: Export,
    onnx: bool,
    gpu: bool | None,
    precision: str = "fp32",
    threads: int | None = None,
    onednn: bool = True,
    tensorrt_batch: int = 0,
) -> Engine:
    if onnx:
        if tensorrt_batch:
            raise InputError("TensorRT runs under Paddle Inference; drop --use_onnx")
        runtime.require("onnxruntime")
        from rscan.engines.onnx import OnnxEngine

        model = export.file(ONNX_FILES.get(precision, ONNX_FILES["fp32"]))
        return OnnxEngine(model, export.spec, gpu, precision, threads)
    on_gpu = runtime.start_paddle(gpu, threads, tf32=precision == "tf32")
    from rscan.engines.inference import InferenceEngine

    return InferenceEngine(export, on_gpu, precision, threads, onednn, tensorrt_batch)
