"""Holding a graph's inner values to its model's, where a flat output vouches for none of them.

That the graph lacks a value proves nothing: a sound converter folds, fuses and transposes. So only
the values at an activation are held, as nothing folds through one. Such a value is wrong if the
graph has another in its place, whose size differs too. No change of layout alters a size.
"""

import math
import re
from collections.abc import Iterator

from harness.compare.exports.matching import (
    JUMP,
    NEAR,
    Side,
    are_alike,
    distance,
    has_subgraph,
    op_word,
)
from harness.probe.locate import Listing, Value
from harness.probe.observations import EXPORT_LIMIT

SIZE_SHARE = 0.1  # of a value's limit, by which its size must differ
MIN_SIZE = 1e-15  # below this, squares underflow in float32
APPROXIMATION = 2e-7  # the absolute error of an engine's tanh or sigmoid, however small the result

_APPROXIMATED = "tanh|sigmoid|silu|swish|mish|[cgs]?elu|erf|softplus|(mkldnn)?(lstm|gru|rnn).*"
_ACTIVATION = re.compile(
    rf"{_APPROXIMATED}|(leaky|p)?relu6?|hard(sigmoid|swish|tanh)|clip|clamp|(log|safe)?softmax"
)
# Rounding decides what these make of a tie, and a flat model is full of ties.
_DECIDES = re.compile(
    r"arg(max|min|sort)|sort|topk|max|min|round|floor|ceil|sign|[gl][te]|eq|ne|"
    r"(greater|less|equal|notequal).*|nonzero|.*nms.*"
)


def _is_activation(value: Value) -> bool:
    return bool(_ACTIVATION.fullmatch(op_word(value.op)))


def _size(value: Value) -> float:
    return value.fingerprint[0]


def _lacks_size(others: list[Value], value: Value, limit: float) -> bool:
    count = math.prod(value.shape)
    gaps = (abs(_size(one) - _size(value)) for one in others if math.prod(one.shape) == count)
    return all(gap > SIZE_SHARE * limit * _size(value) for gap in gaps)


def _noise(value: Value, nudged: Listing, at: int) -> float:
    is_paired = at < len(nudged.values) and nudged.values[at].op == value.op
    return distance(nudged.values[at], value) if is_paired else math.inf


def _approximation(value: Value) -> float:
    """The relative error that an engine's own formula may have."""
    is_approximated = re.fullmatch(_APPROXIMATED, op_word(value.op))
    return APPROXIMATION / max(_size(value), MIN_SIZE) if is_approximated else 0


def _limits(model: Side, nudged: Listing) -> list[float]:
    """Each value's: far beyond what a nudge does to it, and the rounding that it inherits."""
    limits: list[float] = []
    rounding: list[float] = []
    for at, value in enumerate(model.values):
        inherited = max((rounding[parent] for parent in value.parents), default=0)
        expected = max(inherited, _approximation(value))
        limit = max(EXPORT_LIMIT, JUMP * expected, JUMP * _noise(value, nudged, at))
        limits.append(limit if _size(value) >= MIN_SIZE else math.inf)
        # A value that is all but its parent may have been matched with the parent's node.
        parents = (model.values[parent] for parent in value.parents)
        is_new = all(
            abs(_size(one) - _size(value)) > EXPORT_LIMIT * _size(value) for one in parents
        )
        error = model.errors[at]
        if error > min(limit, NEAR):
            rounding.append(expected)
        else:
            rounding.append(error if is_new else max(error, expected))
    return limits


def _used(side: Side) -> list[int]:
    """The values that an output is computed from, in their order."""
    used = set(side.outputs)
    for at in reversed(range(len(side.values))):
        if at in used:
            used.update(side.values[at].parents)
    return sorted(used)


def _activations_after(side: Side, at: int) -> set[str]:
    children = (side.values[child] for child in side.children(at))
    return {op_word(one.op) for one in children if _is_activation(one)}


def _origins(side: Side, at: int) -> list[Value]:
    """The agreed values that lead to this one. None, if a tie or a loop lies on the way."""
    lead = side.spoilt([at])
    way = (side.values[one] for one in lead)
    if any(has_subgraph(one) or _DECIDES.fullmatch(op_word(one.op)) for one in way):
        return []
    return [side.values[source] for source in side.sources(lead)]


def _in_its_place(graph: Side, nodes: list[int], model: Side, at: int) -> Iterator[int]:
    """Of these nodes, those that stand for an activation's output, or for its input."""
    value = model.values[at]
    following = _activations_after(model, at)
    origins = _origins(model, at) if following or _is_activation(value) else []
    for place in nodes if origins else ():
        node = graph.values[place]
        error = distance(node, value)
        if error == math.inf:
            continue
        is_output = _is_activation(value) and (error < NEAR or are_alike(node, value))
        if is_output or following & _activations_after(graph, place):
            starts = _origins(graph, place)
            if any(distance(one, other) < NEAR for one in starts for other in origins):
                yield place


def first_wrong_pair(graph: Listing, model: Listing, nudged: Listing) -> tuple[int, int] | None:
    """The places of a node's value, and of the model's that it ought to be."""
    ours, theirs = Side(graph, model), Side(model, graph)
    limits = _limits(theirs, nudged)
    ours.is_matched = [error <= EXPORT_LIMIT for error in ours.errors]
    theirs.is_matched = [error <= limit for error, limit in zip(theirs.errors, limits, strict=True)]
    nodes = [at for at in _used(ours) if not ours.is_matched[at]]
    for at in _used(theirs):
        value = model.values[at]
        if theirs.is_matched[at] or not _lacks_size(graph.values, value, limits[at]):
            continue
        wrong = [
            place
            for place in _in_its_place(ours, nodes, theirs, at)
            if _lacks_size(model.values, graph.values[place], limits[at])
        ]
        if wrong:
            return min(wrong, key=lambda place: distance(graph.values[place], value)), at
    return None
