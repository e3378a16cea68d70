"""Where an export goes wrong, in words, from the listings that the probe made after a red."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.compare.exports.inner import first_wrong_pair
from harness.compare.exports.matching import (
    MIN_TOLERANCE,
    Fault,
    Matching,
    error_between,
    has_subgraph,
    is_batch_norm,
)
from harness.probe.locate import Listing, Value
from tipc_common.errors import some

MAX_NODES_NAMED = 12
MENDED = 0.1  # of an error, if no more than this is left


@dataclass
class Location:
    lines: list[tuple[str, str]] = field(default_factory=list)  # of a story, with their labels
    place: str = ""

    @property
    def sentences(self) -> str:
        """To go on from another sentence."""
        return "".join(f". {label.capitalize()}: {text}" for label, text in self.lines)


def not_located(reason: str) -> Location:
    return Location([("where", f"not located: {reason}")])


def _error(outputs: Sequence[list[float]], expected: Sequence[list[float]]) -> float:
    """Each output against the nearest, as the two sides may order them differently."""
    return max(float(error_between(expected, one).min()) for one in outputs)


def _is_mended(graph: Listing, expected: Sequence[list[float]]) -> bool:
    """By turning optimisation off."""
    served = _error(graph.served, expected)
    return served > MIN_TOLERANCE and _error(graph.plain, expected) <= MENDED * served


def _optimisation(graph: Listing, agreement: str) -> Location:
    if not graph.repeats:
        text = (
            f"the graph is sound, and a new {graph.engine} engine with the same settings "
            f"{agreement}. Look at the engine's earlier calls, and at the code around it"
        )
        return Location([("engine", text)])
    text = "the fault is in an optimisation, not in the graph: "
    text += f"with optimisation off, {graph.engine} {agreement}"
    if graph.optimisation:
        text += f". It comes with {graph.optimisation}"
    return Location([("engine", text)], graph.optimisation)


def against_golden(graph: Listing, golden: Sequence[list[float]]) -> Location:
    """All that can be known with no eager model."""
    if not graph.plain:
        return not_located(graph.problem)
    if _is_mended(graph, golden):
        return _optimisation(graph, "gives the golden's output")
    text = (
        f"with optimisation off, {graph.engine} still differs from the golden, so look at "
        "the graph and its weights. To name the layer, watch a step that runs the eager model on "
        "this input"
    )
    return Location([("engine", text)])


def _node(value: Value) -> str:
    return f"{value.name} ({value.op})"


def _layer(value: Value) -> str:
    return f"{value.name} ({value.layer_class}{f', in its use {value.use}' * (value.use > 1)})"


def _layer_before(values: list[Value], at: int) -> Value | None:
    while values[at].parents and not values[at].in_leaf:
        at = max(values[at].parents)
    return values[at] if values[at].in_leaf else None


def _layer_after(values: list[Value], at: int) -> Value | None:
    reached = {at}
    for later, value in enumerate(values[at + 1 :], at + 1):
        if not reached.isdisjoint(value.parents):
            if value.in_leaf:
                return value
            reached.add(later)
    return None


def _stretch(values: list[Value], at: int) -> str:
    """Where a value lies that no layer of its own computes."""
    before, after = _layer_before(values, at), _layer_after(values, at)
    if before and after:
        return f"between {before.name} and {after.name}"
    if before:
        return f"after the last layer, {before.name}"
    return f"before the first layer, {after.name}" if after else "in the model's forward"


def _in_model(matching: Matching, at: int, nodes: list[Value]) -> tuple[str, str]:
    """A sentence, and the place."""
    values = matching.reference.values
    value = values[at]
    if not value.in_leaf:
        stretch = _stretch(values, at)
        inside = f", in {_layer(value)}" if value.name else ""
        text = f"the graph first fails to reproduce the model's {value.op} {stretch}{inside}"
        return text, value.name or stretch
    text = f"{_layer(value)} is the first layer that the graph fails to reproduce"
    later = [at]
    while len(later) == 1 and values[later[0]].name == value.name:
        later = matching.reference.children(later[0])
    if len(later) == 1 and is_batch_norm(values[later[0]]) and "conv" in value.op:
        graph = matching.graph.values
        followers = (
            graph[child] for one in nodes for child in matching.graph.children(graph.index(one))
        )
        if not any(map(is_batch_norm, (*nodes, *followers))):
            text += f", with {_layer(values[later[0]])} folded into it"
    return text, value.name


def _in_graph(fault: Fault, nodes: list[Value]) -> str:
    names = list(dict.fromkeys(map(_node, nodes)))
    if not names:
        return "none computes it: the graph's output is a value that the model has earlier"
    listed = some(names, MAX_NODES_NAMED)
    if not fault.is_sure:
        return f"none stands for it. The first that gives a value which the model lacks is {listed}"
    return listed if len(names) == 1 else f"one of {listed}"


def _described(matching: Matching, reference: Listing, whose: str) -> Location:
    fault = matching.fault()
    nodes = [matching.graph.values[at] for at in fault.nodes]
    values = reference.values
    if fault.value is None and not nodes:
        text = f"the graph has every value of {whose}, but returns others, or in another order"
        return Location([("where", text)])
    if fault.value is None:
        before = _layer_before(values, max(reference.outputs))
        place = f"after the last layer, {before.name}" if before else "after the output"
        text = f"the graph reproduces all of {whose}, and goes on {place}"
        return Location([("layer", text), ("node", _in_graph(fault, nodes))], place)
    value = values[fault.value]
    if fault.is_gradual:
        return not_located("the error grows from layer to layer, as rounding does, and never jumps")
    if any(map(has_subgraph, nodes)):
        agreed = matching.reference.sources(matching.reference.spoilt([fault.value]))
        before = _layer_before(values, max(agreed, default=0))
        place = f"after {before.name}" if before else "before the first layer ends"
        text = f"the fault lies {place}, in a loop or a branch, whose inner values are not compared"
        return Location(
            [("where", text), ("node", _in_graph(replace(fault, is_sure=True), nodes))], place
        )
    if reference.engine:
        text = f"{_node(value)} of {whose} is the first operator that the graph fails to reproduce"
        return Location([("operator", text), ("node", _in_graph(fault, nodes))], value.name)
    text, place = _in_model(matching, fault.value, nodes)
    return Location([("layer", text), ("node", _in_graph(fault, nodes))], place)


def locate(graph: Listing, reference: Listing, whose: str) -> Location:
    """The reference is an eager model, or another graph. `whose` names it."""
    if not graph.plain:
        return not_located(graph.problem)
    if not reference.outputs:
        return not_located(reference.problem or f"{whose} returns nothing that its input decides")
    expected = [reference.values[at].fingerprint for at in reference.outputs]
    if reference.engine and _is_mended(reference, graph.served):
        return _optimisation(reference, f"in {whose} agrees with this step")
    if _is_mended(graph, expected):
        return _optimisation(graph, f"agrees with {whose}")
    if graph.is_rounded != reference.is_rounded:
        return not_located("one graph is quantised or in half precision, so all its values differ")
    if not graph.values:
        reason = f"{graph.problem}. With optimisation off, it still differs from {whose}"
        return not_located(reason)
    matching = Matching(graph, reference)
    if matching.error < MIN_TOLERANCE and len(graph.outputs) == 1:
        return not_located(f"on this very input, {whose} agrees with the graph to within rounding")
    return _described(matching, reference, whose)


def inner_fault(
    graph: Listing, model: Listing, nudged: Listing, whose: str
) -> tuple[float, Location] | None:
    """A fault that a flat output hides: the error of an inner value, and where it starts."""
    if not (pair := first_wrong_pair(graph, model, nudged)):
        return None
    node, value = pair
    model = replace(model, outputs=[value])
    matching = Matching(replace(graph, outputs=[node]), model)
    return matching.error, _described(matching, model, whose)
