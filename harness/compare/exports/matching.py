"""Pairing a graph's values with its reference's, by value, as converters keep no names.

A sound graph lacks some of the model's values too: it folds a convolution into its batch norm, and
lays out an RNN in its own way. But a value that both have always follows those. So the search goes
back from the wrong output, and stops wherever the two sides agree. What it reaches is spoilt.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from harness.compare.traces import errors_between
from harness.probe.locate import Listing, Value

MIN_TOLERANCE = 2e-6
TOLERANCE = 1e-5  # of the first values; it grows with the rounding that is seen
JUMP = 8  # a fault multiplies the error by more than this, and rounding by less
NEAR = 0.3  # unrelated arrays are about 1 apart
MAX_PARTS = 16  # of the nodes into which a converter takes one operator apart

_MOVES_VALUES = re.compile(
    r"(unsafe)?view|reshape|flatten.*|(un)?squeeze|transpose|t|permute|slice|stridedslice|getitem|"
    r"select|split.*|chunk|unbind|expand|clone|contiguous|identity|alias|detach|assign|cast|tocopy|"
    r"dropout|sharedata|onednntopaddlelayout"
)
_HAS_SUBGRAPH = re.compile(
    r"loop|scan|if|while|(if|while)instruction|conditionalblock.*|selectinput"
)
# The words by which frameworks and ONNX know one kind of operator.
_KINDS = (
    *("conv", "pool", "softmax", "batchnorm", "layernorm", "(group|instance)norm", "pad", "gelu"),
    *("resize|interp|upsampl", "matmul|gemm|^b?mm|addmm|linear$|^fc", "lstm|gru|rnn"),
    *("hardsigmoid", "hardswish", "clip|clamp|relu6|hardtanh", "^(elementwise)?(r?mul|multiply)$"),
    *("^(elementwise)?r?add$", "mean", "gather|embedding|lookup", "pixelshuffle|depthtospace"),
)


def op_word(name: str) -> str:
    """`reshape2`, `Reshape` and `reshape_` are one."""
    return re.sub(r"(v?2|[123]d)$", "", name.lower().replace("_", ""))


def moves_values(value: Value) -> bool:
    return bool(_MOVES_VALUES.fullmatch(op_word(value.op)))


def has_subgraph(value: Value) -> bool:
    return bool(_HAS_SUBGRAPH.fullmatch(op_word(value.op)))


def is_batch_norm(value: Value) -> bool:
    return "batchnorm" in op_word(value.op)


def _is_a_layers_work(node: Value) -> bool:
    """So it is no mere part of an operator of another kind."""
    return bool(re.search("conv|batchnorm", op_word(node.op)))


def _is_addition(value: Value) -> bool:
    return bool(re.fullmatch("(elementwise)?r?(add|sub|subtract)", op_word(value.op)))


def are_alike(node: Value, value: Value) -> bool:
    ours = op_word(node.op)
    names = [op_word(value.op), *([op_word(value.layer_class)] if value.in_leaf else [])]
    kinds = [kind for kind in _KINDS if re.search(kind, ours)]
    return any(name == ours or any(re.search(kind, name) for kind in kinds) for name in names)


def _axes(value: Value) -> list[int]:
    return [length for length in value.shape if length != 1]


def error_between(ours: object, expected: object) -> np.ndarray:
    """Of fingerprints."""
    return np.asarray(errors_between(np.array(ours), np.array(expected)).max(-1))


def distance(one: Value, other: Value) -> float:
    if math.prod(one.shape) != math.prod(other.shape):
        return math.inf
    return float(error_between(one.fingerprint, other.fingerprint))


class Side:
    """One listing, against the other."""

    def __init__(self, listing: Listing, other: Listing) -> None:
        self.values = listing.values
        self.outputs = listing.outputs
        alike = defaultdict(list)
        for value in other.values:
            alike[math.prod(value.shape)].append(value.fingerprint)
            alike[tuple(_axes(value))].append(value.fingerprint)  # type: ignore[index]
        stacked = {key: np.array(rows) for key, rows in alike.items()}
        self.errors = []  # of each value, from the nearest on the other side
        for value in self.values:
            # Changing the shape is all that a reshape does, so there the shape counts too.
            key = tuple(_axes(value)) if moves_values(value) else math.prod(value.shape)
            others = stacked.get(key)  # type: ignore[arg-type]
            is_alone = others is None
            self.errors.append(
                math.inf if is_alone else error_between(others, value.fingerprint).min()
            )
        self.is_matched = [False] * len(self.values)

    def match(self, output_error: float) -> None:
        tolerance = max(min(TOLERANCE, output_error / 5), MIN_TOLERANCE)
        for at, error in enumerate(self.errors):
            self.is_matched[at] = error <= tolerance or not self.values[at].op
            if error <= tolerance:
                tolerance = max(tolerance, min(JUMP * error, output_error / JUMP))

    def spoilt(self, ends: Iterable[int], among: Collection[int] | None = None) -> list[int]:
        """The unmatched values that lead to these ones with no match between, in their order."""
        found = set()
        waiting = list(ends)
        while waiting:
            at = waiting.pop()
            if at not in found and not self.is_matched[at] and (among is None or at in among):
                found.add(at)
                waiting += self.values[at].parents
        return sorted(found)

    def sources(self, places: Collection[int]) -> list[int]:
        """The matched values that these were computed from."""
        parents = {parent for at in places for parent in self.values[at].parents}
        return sorted(parent for parent in parents if self.is_matched[parent])

    def children(self, at: int) -> list[int]:
        later = range(at + 1, len(self.values))
        return [child for child in later if at in self.values[child].parents]

    def first_computed(self, places: list[int]) -> int:
        """A sound graph may move values about in other ways than the model does."""
        return next((at for at in places if not moves_values(self.values[at])), places[-1])


@dataclass
class Fault:
    value: int | None  # the reference's first that the graph lacks; None if it has them all
    nodes: list[int]  # of the graph; one of them is at fault, if `is_sure`
    is_sure: bool = True  # else they are only the first that the reference has no value of
    is_gradual: bool = False  # the error has grown on the way, and does not jump anywhere


class Matching:
    def __init__(self, graph: Listing, reference: Listing) -> None:
        self.graph = Side(graph, reference)
        self.reference = Side(reference, graph)
        self.error = max(map(self._output_error, graph.outputs), default=math.inf)
        for side in (self.graph, self.reference):
            side.match(self.error)

    def _output_error(self, at: int) -> float:
        expected = (self.reference.values[place] for place in self.reference.outputs)
        return min((distance(self.graph.values[at], one) for one in expected), default=math.inf)

    def _wrong_outputs(self, nodes: list[int]) -> list[int]:
        """Of the reference, which may also return values that were never exported."""
        reference = self.reference
        missing = [at for at in reference.outputs if not reference.is_matched[at]]
        wrong = [self.graph.values[at] for at in self.graph.outputs if at in nodes]
        paired = [
            at
            for at in missing
            if any(distance(one, reference.values[at]) < math.inf for one in wrong)
        ]
        return paired or missing

    def fault(self) -> Fault:
        graph, reference = self.graph, self.reference
        nodes = graph.spoilt(graph.outputs)
        values = reference.spoilt(self._wrong_outputs(nodes))
        if not (nodes and values):
            suspects = graph.spoilt([graph.first_computed(nodes)]) if nodes else []
            return Fault(reference.first_computed(values) if values else None, suspects)
        first = reference.first_computed(values)
        lead = reference.spoilt([first])
        if (idle := self._idle_value(lead, nodes)) is not None:
            return Fault(idle, graph.spoilt([graph.first_computed(nodes)]))
        end = self._counterpart(first, nodes)
        if end is None:
            end = self._replacement(first, values, nodes)
        suspects = graph.spoilt([graph.first_computed(nodes) if end is None else end])
        if misplaced := self._misplaced(lead, suspects):
            return misplaced
        fault = Fault(first, suspects, is_sure=end is not None)
        noise = max((reference.errors[at] for at in reference.sources(lead)), default=0)
        fault.is_gradual = reference.errors[first] < JUMP * noise
        return fault

    def _idle_value(self, lead: list[int], nodes: list[int]) -> int | None:
        """The value that matches too early a node, because the last of its work changes nothing.

        A new batch norm barely changes its input, and a new bias is zero.
        """
        reference = self.reference
        node = self.graph.values[self.graph.first_computed(nodes)]
        if are_alike(node, reference.values[lead[-1]]):
            return None
        waiting = reference.sources(lead)
        while waiting:
            at = waiting.pop()
            value = reference.values[at]
            same = [
                p for p in value.parents if distance(reference.values[p], value) < JUMP * TOLERANCE
            ]
            is_alike = are_alike(node, replace(value, in_leaf=False))  # by its operator alone
            if (same and is_alike) or self._finishes(node, value):
                return at
            waiting += same
        return None

    def _finishes(self, node: Value, value: Value) -> bool:
        """Whether the node applies the scale or the bias of the operator that gave this value."""
        if len(node.parents) != 1 or len(self.graph.children(node.parents[0])) != 1:
            return False
        before = self.graph.values[node.parents[0]]
        if "norm" in value.op:
            is_unfinished = op_word(before.op) in ("div", "mul")
            is_finish = _is_addition(node) or op_word(node.op) == "mul"
        else:
            is_unfinished = bool(re.search("matmul|conv", op_word(before.op)))
            is_finish = _is_addition(node)
        return is_unfinished and is_finish and distance(before, value) < JUMP * TOLERANCE

    def _counterpart(self, first: int, nodes: list[int]) -> int | None:
        """The node that ought to give this value: the nearest, or one of the same kind."""
        graph = self.graph
        value = self.reference.values[first]
        starts = [
            self.reference.values[at]
            for at in self.reference.sources(self.reference.spoilt([first]))
        ]
        alike = []
        errors = {}
        for at in nodes[: 8 * MAX_PARTS]:
            lead = graph.spoilt([at])
            sources = (graph.values[source] for source in graph.sources(lead))
            is_related = any(distance(one, start) < NEAR for one in sources for start in starts)
            parts = (graph.values[one] for one in lead)
            is_own = all(are_alike(one, value) for one in parts if _is_a_layers_work(one))
            if len(lead) <= MAX_PARTS and is_related and is_own:
                errors[at] = distance(graph.values[at], value)
                # Past another layer's work, a node of this kind belongs to a later layer.
                work = [one for one in lead if not moves_values(graph.values[one])]
                if are_alike(graph.values[at], value) and len(work) <= 2:
                    alike.append(at)
        nearest = min(errors, key=errors.__getitem__, default=None)
        if nearest is None or errors[nearest] > NEAR:
            return self._last_part(alike[0], first, nodes) if alike else None
        if alike and errors[nearest] > errors[alike[0]] / JUMP:
            return self._last_part(alike[0], first, nodes)
        return nearest

    def _last_part(self, at: int, first: int, nodes: list[int]) -> int:
        """A converter may add the bias in a node of its own, and then restore the layout."""
        value = self.reference.values[first]
        next_values = [self.reference.values[one] for one in self.reference.children(first)]
        while len(children := [one for one in self.graph.children(at) if one in nodes]) == 1:
            child = self.graph.values[children[0]]
            is_bias = _is_addition(child) and len(child.parents) == 1
            is_bias &= not any(_is_addition(one) and len(one.parents) == 1 for one in next_values)
            is_layout = moves_values(child) and _axes(self.graph.values[at]) != _axes(value)
            if not (is_bias or (is_layout and distance(self.graph.values[at], value) > NEAR)):
                break
            at = children[0]
        return at

    def _replacement(self, first: int, values: list[int], nodes: list[int]) -> int | None:
        """A node of another kind in the operator's place, unless it is just the next operator."""
        at = self.graph.first_computed(nodes)
        node = self.graph.values[at]
        later = (self.reference.values[one] for one in values if one > first)
        following = islice((one for one in later if not moves_values(one)), 2)
        is_next = any(are_alike(node, one) for one in following)
        fits = _axes(node) == _axes(self.reference.values[first])
        # An operator that was taken apart reads its input again, as x * sigmoid(x) does.
        readers = {one for parent in node.parents for one in self.graph.children(parent)}
        is_part = any(child in readers for child in self.graph.children(at))
        return at if fits and not (is_next or is_part) else None

    def _misplaced(self, lead: list[int], suspects: list[int]) -> Fault | None:
        """If values were moved about on the way, the fault may lie there."""
        graph, reference = self.graph, self.reference
        moved = [at for at in lead[:-1] if moves_values(reference.values[at])]
        movers = [at for at in suspects if moves_values(graph.values[at])]
        if not (moved and movers):
            return None
        value = reference.values[moved[-1]]
        last = graph.values[movers[-1]]
        is_paired = (
            _axes(last) == _axes(value) or are_alike(last, value) or distance(last, value) < NEAR
        )
        return Fault(moved[0], movers if is_paired else suspects)
