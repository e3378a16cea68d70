"""Wide 3x3 convolutions of an ONNX graph, rewritten to need fewer multiplications.

Winograd's method (Lavin and Gray, 2016) cuts the image into tiles, and moves each tile and each
kernel into a space where convolving is one product per value. Summed over channels, those products
are plain matrix multiplications.
"""

from collections.abc import Callable
from math import ceil

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Larger tiles save more arithmetic, but their kernels take more memory and round worse.
TILE = 2
FOR_INPUT = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]], np.float32)
FOR_KERNEL = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
FOR_OUTPUT = np.array([[1, 1, 1, 0], [0, 1, -1, -1]], np.float32)
PATCH = TILE + 2


def _is_plain(node: onnx.NodeProto) -> bool:
    settings = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
    plain = {"pads": [1] * 4, "strides": [1, 1], "dilations": [1, 1], "group": 1}
    return len(node.input) == 2 and all(settings.get(name) == plain[name] for name in plain)


def moved_kernel(kernel: np.ndarray) -> np.ndarray:
    """[outputs, inputs, 3, 3] to [PATCH * PATCH, inputs, outputs]."""
    outputs, inputs = kernel.shape[:2]
    flat = kernel.transpose(2, 3, 1, 0).reshape(9, -1)
    return np.asarray(np.kron(FOR_KERNEL, FOR_KERNEL) @ flat).reshape(-1, inputs, outputs)


def tiled_convolution(
    node: onnx.NodeProto, kernel: str, widths: tuple[int, int], height: int, width: int
) -> list[onnx.NodeProto]:
    """Nodes that stand for this Conv, given the name of its moved kernel and (outputs, inputs)."""
    nodes: list[onnx.NodeProto] = []
    latest = node.input[0]

    def add(kind: str, *inputs: str, **settings: object) -> str:
        name = f"{node.output[0]}/{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], **settings))
        return name

    def constant(values: object) -> str:
        return add("Constant", value=numpy_helper.from_array(np.asarray(values)))

    def then(kind: str, *values: object) -> None:
        nonlocal latest
        latest = add(kind, latest, *map(constant, values))

    def mix(matrix: np.ndarray) -> None:
        nonlocal latest
        then("Reshape", [PATCH * PATCH, -1])
        latest = add("MatMul", constant(np.kron(matrix, matrix)), latest)

    rows = ceil(height / TILE)
    columns = ceil(width / TILE)
    padded_height = rows * TILE + 2
    padded_width = columns * TILE + 2
    y, x, row, column = np.indices((PATCH, PATCH, rows, columns))
    patches = (row * TILE + y) * padded_width + column * TILE + x
    tiled = np.arange(TILE * TILE * rows * columns).reshape(TILE, TILE, rows, columns)
    pixels = tiled.transpose(2, 0, 3, 1).reshape(rows * TILE, -1)[:height, :width]

    then("Pad", [0, 0, 1, 1, 0, 0, padded_height - height - 1, padded_width - width - 1])
    then("Reshape", [-1, padded_height * padded_width])
    then("Transpose")  # [places, N * inputs], so that a place is copied as one block
    then("Gather", patches.ravel())
    mix(FOR_INPUT)
    then("Reshape", [PATCH * PATCH, -1, widths[1]])
    latest = add("MatMul", latest, kernel)  # [PATCH * PATCH, tiles * N, outputs]
    mix(FOR_OUTPUT)
    then("Reshape", [tiled.size, -1])
    then("Gather", pixels.ravel())
    then("Transpose")
    then("Reshape", [-1, widths[0], height, width])
    nodes[-1].output[0] = node.output[0]
    return nodes


def rewrite(model: onnx.ModelProto, take: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
    """Rewrite in place the 3x3 convolutions whose kernel is an input, which `take` gives.

    Returns what to feed for those inputs. Fed arrays are used where they lie, never copied.
    """
    graph = model.graph
    known = onnx.shape_inference.infer_shapes(model).graph
    shapes = {
        value.name: tuple(axis.dim_value for axis in value.type.tensor_type.shape.dim)
        for value in (*known.value_info, *known.input)
    }
    inputs = {value.name: value for value in graph.input}
    fed = {}
    nodes = []
    for node in graph.node:
        name = node.input[1] if node.op_type == "Conv" else ""
        if name not in inputs:
            nodes.append(node)
            continue
        kernel = take(name)
        size = shapes.get(node.input[0], ())[2:]
        if len(size) == 2 and all(size) and _is_plain(node):
            nodes += tiled_convolution(node, name, kernel.shape[:2], *size)
            kernel = moved_kernel(kernel)
            inputs[name].CopyFrom(
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, kernel.shape)
            )
        else:
            nodes.append(node)
        fed[name] = kernel
    graph.ClearField("node")
    graph.node.extend(nodes)
    return fed
