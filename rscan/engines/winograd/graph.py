"""An ONNX graph, rewritten to run its wide convolutions by Winograd's method.

From one such convolution to the next, features stay in a table [places, N, C]: see `layout`.
Cutting tiles is then one copy of whole lines, each move into or out of the tiles' space is one
small matrix product, and nothing is transposed.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from rscan.engines.winograd.layout import Layout
from rscan.engines.winograd.matrices import moved_kernel

OURS = "winograd/"  # begins the names that are added
ELEMENTWISE = ("Add", "Identity", "Relu")
UNSTRIDED = {"strides": [1, 1], "dilations": [1, 1], "group": 1}
PLAIN = {"pads": [1] * 4, **UNSTRIDED}
POINTWISE = {"pads": [0] * 4, "kernel_shape": [1, 1], **UNSTRIDED}


def _settings(node: NodeProto) -> dict[str, object]:
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}


class _Rewriter:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        known = onnx.shape_inference.infer_shapes(model).graph
        self.sizes = {
            value.name: tuple(side.dim_value for side in value.type.tensor_type.shape.dim[2:])
            for value in known.value_info
        }
        self.makers = {name: node for node in graph.node for name in node.output}
        self.users = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self.users[name].append(node)
        self.nodes: list[NodeProto] = []
        self.reordered: dict[str, str] = {}  # for a tensor of the graph, its twin as a table
        self.folded: set[str] = set()

    def add(self, kind: str, *inputs: object, **settings: object) -> str:
        """Inputs are names, or values."""
        names = [i if isinstance(i, str) else self._constant(i) for i in inputs]
        output = f"{OURS}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **settings))
        return output

    def _constant(self, value: object) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def _array(self, name: str) -> np.ndarray | None:
        """If it is a constant; as it was before any reshaping."""
        node = self.makers.get(name)
        if node and node.op_type in ("Identity", "Reshape"):
            return self._array(node.input[0])
        if node and node.op_type == "Constant":
            return np.asarray(numpy_helper.to_array(node.attribute[0].t))
        return None

    def _fold(self, name: str, channels: int) -> tuple[str, np.ndarray, np.ndarray]:
        """The bias and the norm that follow: the tensor that they end in, a scale and a shift."""
        scale = np.ones(channels, np.float32)
        shift = np.zeros(channels, np.float32)
        while len(self.users[name]) == 1:
            (node,) = self.users[name]
            values = [v.ravel() for v in map(self._array, node.input[1:]) if v is not None]
            if node.op_type == "BatchNormalization" and len(values) == 4:
                gain, bias, mean, variance = values
                factor = gain / np.sqrt(variance + _settings(node)["epsilon"])
                scale = scale * factor
                shift = (shift - mean) * factor + bias
            elif node.op_type == "Add" and values:
                shift = shift + values[0]
            elif node.op_type != "Identity":
                break
            name = node.output[0]
            self.folded.add(name)
        return name, scale, shift

    def _is_sized(self, name: str) -> bool:
        size = self.sizes.get(name, ())
        return len(size) == 2 and all(size)

    def suits(self, node: NodeProto, wanted: Mapping[str, object]) -> bool:
        is_alike = len(node.input) == 2 and all(_settings(node).get(k) == wanted[k] for k in wanted)
        return node.op_type == "Conv" and self._is_sized(node.input[0]) and is_alike

    def _layout(self, name: str) -> Layout:
        return Layout(*self.sizes[name])

    def _twin(self, name: str) -> str:
        if name not in self.reordered:
            layout = self._layout(name)
            places = np.arange(layout.lines.size).reshape(layout.lines.shape)
            x = self.add("Transpose", self.add("Reshape", name, [0, 0, -1]), perm=(2, 0, 1))
            self.reordered[name] = self.add("Gather", x, layout.ordered(places))
        return self.reordered[name]

    def _offer(self, name: str, twin: str) -> None:
        """Also in the graph's own order; `drop_unused` removes that if no node wants it."""
        self.reordered[name] = twin
        x = self.add("Gather", twin, self._layout(name).lines)
        self.nodes.append(helper.make_node("Transpose", [x], [name], perm=(2, 3, 0, 1)))

    def convolve(self, node: NodeProto, kernel: np.ndarray) -> np.ndarray:
        """Returns what to feed in the kernel's place."""
        outputs, inputs = kernel.shape[:2]
        layout = self._layout(node.input[0])
        rows, columns = layout.rows, layout.columns
        name, scale, shift = self._fold(node.output[0], outputs)
        x = self.add("Pad", self._twin(node.input[0]), [0, 0, 0, 1, 0, 0])
        x = self.add("Gather", x, layout.tiles())

        def mixed(matrix: np.ndarray, *before: int) -> str:
            return self.add("MatMul", matrix, self.add("Reshape", x, [*before, len(matrix.T), -1]))

        x = mixed(columns.into, len(rows.sources))
        x = mixed(rows.into)
        x = self.add("Reshape", x, [rows.points, columns.points, -1, inputs])
        x = self.add("MatMul", x, node.input[1])
        x = mixed(rows.back)
        x = mixed(columns.back, len(rows.back))
        x = self.add("Reshape", x, [layout.size, -1, outputs])
        self._offer(name, self.add("Add", x, shift))
        return moved_kernel(kernel * scale[:, None, None, None], rows, columns)

    def _mix_channels(self, node: NodeProto, kernel: np.ndarray) -> None:
        name, scale, shift = self._fold(node.output[0], len(kernel))
        x = self.add("MatMul", self._twin(node.input[0]), kernel[:, :, 0, 0].T * scale)
        self._offer(name, self.add("Add", x, shift))

    def _pool(self, node: NodeProto) -> None:
        """A window that reaches past the edge takes the last place again."""
        lines = self._layout(node.input[0]).lines
        pooled = self._layout(node.output[0])
        window: Any = _settings(node)["kernel_shape"]
        height, width = pooled.lines.shape
        lines = np.pad(lines, [(0, side) for side in window], "edge")
        parts = [
            pooled.ordered(lines[row :: window[0], column :: window[1]][:height, :width])
            for row, column in np.ndindex(*window)
        ]
        gathered = [self.add("Gather", self._twin(node.input[0]), part) for part in parts]
        self._offer(node.output[0], self.add("Max", *gathered))

    def _is_plain_pool(self, node: NodeProto) -> bool:
        settings = _settings(node) if node.op_type == "MaxPool" else {}
        is_tiling = settings.get("strides", ()) == settings.get("kernel_shape")
        return is_tiling and settings.get("pads") == [0] * 4 and self._is_sized(node.output[0])

    def keep(self, node: NodeProto) -> None:
        """In the table's order, if its input is there already and it can be."""
        if node.output[0] in self.folded:
            return
        if self.reordered.keys().isdisjoint(node.input[:1]):
            self.nodes.append(node)
        elif node.op_type in ELEMENTWISE:
            self._offer(node.output[0], self.add(node.op_type, *map(self._twin, node.input)))
        elif self._is_plain_pool(node):
            self._pool(node)
        elif self.suits(node, POINTWISE) and (kernel := self._array(node.input[1])) is not None:
            self._mix_channels(node, kernel)
        else:
            self.nodes.append(node)

    def drop_unused(self) -> None:
        """A loop's body uses names that its node does not list, but none of a feature map."""
        used: set[str] = set()
        kept = []
        for node in reversed(self.nodes):
            name = node.output[0]
            if name in used or not (name in self.reordered or name.startswith(OURS)):
                used.update(node.input)
                kept.append(node)
        self.nodes = kept[::-1]


def rewrite(
    outline: bytes, take: Callable[[str], np.ndarray]
) -> tuple[bytes, dict[str, np.ndarray]]:
    """Rewrite the 3x3 convolutions whose kernel is an input, which `take` gives.

    Returns the graph, and what to feed for those inputs. Fed arrays are never copied.
    """
    model = onnx.load_from_string(outline)
    graph = model.graph
    inputs = {value.name: value for value in graph.input}
    rewriter = _Rewriter(model)
    fed = {}
    for node in graph.node:
        name = node.input[1] if node.op_type == "Conv" else ""
        if name in inputs:
            fed[name] = take(name)
        if name in inputs and rewriter.suits(node, PLAIN):
            fed[name] = rewriter.convolve(node, fed[name])
            kind = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, fed[name].shape)
            inputs[name].CopyFrom(kind)
        else:
            rewriter.keep(node)
    rewriter.drop_unused()
    graph.ClearField("node")
    graph.node.extend(rewriter.nodes)
    return model.SerializeToString(), fed
