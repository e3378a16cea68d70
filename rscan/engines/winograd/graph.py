"""An ONNX graph, rewritten to run its wide convolutions by Winograd's method.

From one such convolution to the next, features stay in the order [H, W, N, C]. Every move into and
out of the tiles' space is then one matrix product, and nothing is transposed.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from rscan.engines.winograd.matrices import axis, moved_kernel

# 6 by 4 needs 4.5 times fewer multiplications, and 5.3 times the kernels' memory.
TILE_HEIGHT = 6
TILE_WIDTH = 4
PLACES_FIRST = (2, 3, 0, 1)  # from [N, C, H, W], and also the way back
ELEMENTWISE = ("Add", "Identity", "Relu")
PLAIN = {"pads": [1] * 4, "strides": [1, 1], "dilations": [1, 1], "group": 1}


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
        self.reordered: dict[str, str] = {}  # for a tensor of the graph, its twin as [H, W, N, C]
        self.folded: set[str] = set()

    def add(self, kind: str, *inputs: object, **settings: object) -> str:
        """Inputs are names, or values."""
        names = [i if isinstance(i, str) else self._constant(i) for i in inputs]
        output = f"winograd/{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **settings))
        return output

    def _constant(self, value: object) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def _value(self, name: str) -> np.ndarray | None:
        """Flat, if it is a constant."""
        node = self.makers.get(name)
        if node and node.op_type in ("Identity", "Reshape"):
            return self._value(node.input[0])
        if node and node.op_type == "Constant":
            return np.ravel(numpy_helper.to_array(node.attribute[0].t))
        return None

    def _fold(self, name: str, channels: int) -> tuple[str, np.ndarray, np.ndarray]:
        """The bias and the norm that follow: the tensor that they end in, a scale and a shift."""
        scale = np.ones(channels, np.float32)
        shift = np.zeros(channels, np.float32)
        while len(self.users[name]) == 1:
            (node,) = self.users[name]
            values = [v for v in map(self._value, node.input[1:]) if v is not None]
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

    def suits(self, node: NodeProto) -> bool:
        size = self.sizes.get(node.input[0], ())
        is_plain = len(node.input) == 2 and all(_settings(node).get(k) == PLAIN[k] for k in PLAIN)
        return len(size) == 2 and all(size) and is_plain

    def _twin(self, name: str) -> str:
        if name not in self.reordered:
            self.reordered[name] = self.add("Transpose", name, perm=PLACES_FIRST)
        return self.reordered[name]

    def _offer(self, name: str, twin: str) -> None:
        """Also in the graph's own order; `drop_unused` removes that if no node wants it."""
        self.reordered[name] = twin
        self.nodes.append(helper.make_node("Transpose", [twin], [name], perm=PLACES_FIRST))

    def convolve(self, node: NodeProto, kernel: np.ndarray) -> np.ndarray:
        """Returns what to feed in the kernel's place."""
        outputs, inputs = kernel.shape[:2]
        height, width = self.sizes[node.input[0]]
        rows = axis(height, TILE_HEIGHT)
        columns = axis(width, TILE_WIDTH)
        name, scale, shift = self._fold(node.output[0], outputs)
        x = self._twin(node.input[0])

        def mixed(matrix: np.ndarray, *shape: int) -> str:
            return self.add("MatMul", matrix, self.add("Reshape", x, [*shape, -1]))

        x = mixed(columns.into, height, width)
        x = mixed(rows.into, height)
        x = self.add("Reshape", x, [rows.points, rows.tiles, columns.points, -1, inputs])
        x = self.add("MatMul", x, node.input[1])
        x = mixed(rows.back, rows.points * rows.tiles)
        x = mixed(columns.back, height, columns.points * columns.tiles)
        x = self.add("Reshape", x, [height, width, -1, outputs])
        self._offer(name, self.add("Add", x, shift))
        return moved_kernel(kernel * scale[:, None, None, None], rows, columns)

    def keep(self, node: NodeProto) -> None:
        if node.output[0] in self.folded:
            return
        if node.op_type in ELEMENTWISE and node.input[0] in self.reordered:
            self._offer(node.output[0], self.add(node.op_type, *map(self._twin, node.input)))
        else:
            self.nodes.append(node)

    def drop_unused(self) -> None:
        """A loop's body uses names that its node does not list, but none of a feature map."""
        used = {name for node in self.nodes for name in node.input}
        unused = self.reordered.keys() - used
        self.nodes = [
            n for n in self.nodes if n.op_type != "Transpose" or n.output[0] not in unused
        ]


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
        if name in inputs and rewriter.suits(node):
            fed[name] = rewriter.convolve(node, fed[name])
            kind = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, fed[name].shape)
            inputs[name].CopyFrom(kind)
        else:
            rewriter.keep(node)
    rewriter.drop_unused()
    graph.ClearField("node")
    graph.node.extend(rewriter.nodes)
    return model.SerializeToString(), fed
