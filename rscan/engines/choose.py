"""From a checkpoint or an export to a running engine."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path

from rscan import runtime
from rscan.checkpoint import load_checkpoint
from rscan.engines import Engine
from rscan.export import export_model
from rscan.exported import Export, open_export
from rscan.spec import ModelSpec
from tipc_common.errors import InputError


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
    # A process of its own gives back Paddle's memory before the engine starts.
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, spawn) as child:
            child.submit(export_model, prefix, spec, Path(folder), name == "onnx").result()
        return from_export(open_export(Path(folder)), name == "onnx", gpu, precision)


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

        return OnnxEngine(export, gpu, precision, threads)
    on_gpu = runtime.start_paddle(gpu, threads, tf32=precision == "tf32")
    from rscan.engines.inference import InferenceEngine

    return InferenceEngine(export, on_gpu, precision, threads, onednn, tensorrt_batch)
