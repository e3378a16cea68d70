"""Post-training int8 for the backbone, with ONNX Runtime's quantiser."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from rscan.data.batches import Batch
from tipc_common.errors import InputError

# The head's three convolutions make attention keys, where a small error moves the gaze.
HEAD_CONVOLUTIONS = 3
# The stem sees few channels, so int8 saves little there and costs most.
STEM_CONVOLUTIONS = 2


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        batch = next(self.batches, None)
        if batch and batch.unusable:
            raise InputError(f"cannot calibrate on {batch.unusable[0]}")
        return {"image": batch.images, "valid_ratio": batch.valid_ratio} if batch else None


def quantise(source: Path, target: Path, batches: Iterable[Batch]) -> None:
    onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as scratch:
        folded = Path(scratch, "folded.onnx")
        options = onnxruntime.SessionOptions()  # folds each batch norm into its convolution
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        names = [node.name for node in onnx.load(folded).graph.node if node.op_type == "Conv"]
        logging.disable(logging.WARNING)  # it advises the folding that is done above
        try:
            quantization.quantize_static(
                folded,
                target,
                _Calibration(batches),
                op_types_to_quantize=["Conv", "Relu"],
                nodes_to_exclude=names[:STEM_CONVOLUTIONS] + names[-HEAD_CONVOLUTIONS:],
                per_channel=True,
                reduce_range=True,  # full-range weights overflow on CPUs without VNNI
                activation_type=quantization.QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
