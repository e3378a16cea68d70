"""The exported full-size model on a plain engine, which the argument names, at its best batch."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.measure import THREADS
from benchmarks.speed.workloads import median_seconds
from rscan.config.spec import ModelSpec
from rscan.data.batches import load_batch
from rscan.data.sets import open_place

MODEL = "export/inference.onnx"
BATCH_SIZES = (4, 16)

Run = Callable[[dict[str, np.ndarray]], Any]


def onnxruntime() -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return partial(onnxruntime.InferenceSession(MODEL, options).run, None)


def openvino() -> Run:
    """On the backbone alone, which favours it: it cannot load the decoder's loop."""
    import onnx
    import openvino

    backbone = "backbone.onnx"
    nodes = onnx.load(MODEL).graph.node
    first_lstm = next(at for at, node in enumerate(nodes) if node.op_type == "LSTM")
    features = [node.output[0] for node in nodes[:first_lstm] if node.op_type == "Relu"][-1]
    onnx.utils.extract_model(MODEL, backbone, ["image"], [features], check_model=False)
    settings = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.Core().compile_model(backbone, "CPU", settings)
    return lambda inputs: compiled(inputs["image"])


if __name__ == "__main__":
    engine = {"onnxruntime": onnxruntime, "openvino": openvino}[sys.argv[1]]()
    data = open_place(Path("evaluated"))
    rates = []
    for size in BATCH_SIZES:
        batch = load_batch(data.records(range(size)), ModelSpec())
        inputs = {"image": batch.images, "valid_ratio": batch.valid_ratio}
        rates.append(size / median_seconds(partial(engine, inputs), 3))
    print(f"fps: {max(rates)}")
