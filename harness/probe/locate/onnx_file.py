"""The little of ONNX's protobuf that we need, as a program may serve without the onnx package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

# Field numbers, from onnx.proto.
MODEL_GRAPH = 7
GRAPH_NODE, GRAPH_INITIALIZER, GRAPH_OUTPUT = 1, 5, 12
NODE_INPUT, NODE_OUTPUT, NODE_NAME, NODE_OP, NODE_ATTRIBUTE = 1, 2, 3, 4, 5
ATTRIBUTE_GRAPH = 6
TENSOR_TYPE = 2
VALUE_NAME = 1
HALF_PRECISION_TYPES = (10, 16)
VARINT, LENGTH_DELIMITED = 0, 2
FIXED_WIDTHS = {1: 8, 5: 4}  # by wire type


class Node(NamedTuple):
    name: str
    op: str
    inputs: list[str]  # with all that its subgraphs read
    outputs: list[str]


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """The number, and the place after it."""
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return number | data[at] << shift, at + 1


def _fields(message: memoryview, wanted: int) -> Iterator[Any]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        value: Any
        if tag & 7 == VARINT:
            value, at = _varint(message, at)
        else:
            is_delimited = tag & 7 == LENGTH_DELIMITED
            length, at = _varint(message, at) if is_delimited else (FIXED_WIDTHS[tag & 7], at)
            value = message[at : at + length]
            at += length
        if tag >> 3 == wanted:
            yield value


def _texts(message: memoryview, wanted: int) -> list[str]:
    return [bytes(text).decode() for text in _fields(message, wanted)]


def _nodes_of(graphs: Iterable[memoryview]) -> Iterator[Node]:
    for graph in graphs:
        for node in _fields(graph, GRAPH_NODE):
            inputs = _texts(node, NODE_INPUT)
            for attribute in _fields(node, NODE_ATTRIBUTE):
                for inner in _nodes_of(_fields(attribute, ATTRIBUTE_GRAPH)):
                    inputs += inner.inputs
            outputs = [name for name in _texts(node, NODE_OUTPUT) if name]
            name = "".join(_texts(node, NODE_NAME)) or "".join(outputs[:1])
            yield Node(name, "".join(_texts(node, NODE_OP)), inputs, outputs)


def nodes(model: bytes) -> list[Node]:
    """Each after those that it reads, as ONNX Runtime also takes a file that is not so sorted."""
    waiting = list(_nodes_of(_fields(memoryview(model), MODEL_GRAPH)))
    unmade = {name for node in waiting for name in node.outputs}
    found: list[Node] = []
    while waiting:
        later = []
        for node in waiting:
            if unmade.isdisjoint(node.inputs):
                found.append(node)
                unmade.difference_update(node.outputs)
            else:
                later.append(node)
        if len(later) == len(waiting):
            raise ValueError("the graph has a cycle")
        waiting = later
    return found


def is_rounded(model: bytes) -> bool:
    """Whether it is quantised, or has weights in half precision."""
    graphs = list(_fields(memoryview(model), MODEL_GRAPH))
    weights = (tensor for graph in graphs for tensor in _fields(graph, GRAPH_INITIALIZER))
    if any(kind in HALF_PRECISION_TYPES for one in weights for kind in _fields(one, TENSOR_TYPE)):
        return True
    return any("Quantize" in node.op or "NBits" in node.op for node in _nodes_of(graphs))


def _field(number: int, content: bytes) -> bytes:
    head = [number << 3 | LENGTH_DELIMITED]
    length = len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content


def with_outputs(model: bytes, names: Iterable[str]) -> bytes:
    """Protobuf merges a message that is appended, so the model need not be written anew."""
    outputs = b"".join(_field(GRAPH_OUTPUT, _field(VALUE_NAME, name.encode())) for name in names)
    return model + _field(MODEL_GRAPH, outputs)
