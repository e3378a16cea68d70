"""Post-training int8 for the backbone, with ONNX Runtime's quantiser.

The head stays in float32: it is cheap, and a small error there moves the gaze.
"""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnxruntime import quantization

from rscan.data.batches import Batch
from tipc_common.errors import InputError

# The encoder's and the position branch's, which come last in the graph.
HEAD_CONVOLUTIONS = 3


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        batch = next(self.batches, None)
        if batch and batch.unusable:
            raise InputError(f"cannot calibrate on {batch.unusable[0]}")
        return {"image": batch.images} if batch else None


def _cut_backbone(model: onnx.ModelProto) -> onnx.ModelProto:
    """Move the nodes that the feature map depends on into a model of their own."""
    graph = model.graph
    features = [node for node in graph.node if node.op_type == "Conv"][-HEAD_CONVOLUTIONS].input[0]
    needed = {features}
    nodes = []
    for at in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[at].output):
            nodes.append(graph.node.pop(at))
            needed.update(nodes[-1].input)
    image = [value for value in graph.input if value.name == "image"]
    output = helper.make_tensor_value_info(features, onnx.TensorProto.FLOAT, [None] * 4)
    backbone = helper.make_graph(nodes[::-1], "backbone", image, [output])
    return helper.make_model(
        backbone, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def _fold_norms(model: onnx.ModelProto, target: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def quantise(source: Path, target: Path, batches: Iterable[Batch]) -> None:
    onnxruntime.set_default_logger_severity(3)
    model = onnx.load(source)
    with tempfile.TemporaryDirectory() as scratch:
        folded = Path(scratch, "folded.onnx")
        quantised = Path(scratch, "int8.onnx")
        _fold_norms(_cut_backbone(model), folded)
        logging.disable(logging.WARNING)  # it advises the folding that is done above
        try:
            quantization.quantize_static(
                folded,
                quantised,
                _Calibration(batches),
                per_channel=True,
                reduce_range=True,  # full-range weights overflow on CPUs without VNNI
                activation_type=quantization.QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
        backbone = onnx.load(quantised).graph
    # ONNX Runtime would carry the last dequantisation on into the decoder's loop, and crash.
    # This ReLU, which changes no value, stops it.
    features = backbone.output[0].name
    last = next(node for node in backbone.node if features in node.output)
    last.output[0] = f"{features}/dequantised"
    backbone.node.append(helper.make_node("Relu", [last.output[0]], [features]))
    for node in reversed(backbone.node):
        model.graph.node.insert(0, node)
    model.graph.initializer.extend(backbone.initializer)
    onnx.save(model, target)
