"""A red export names its layer and its node, and never a sound one."""

import importlib.util
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import results, write_suite

from harness.compare.exports import against_golden, inner_fault, locate
from harness.probe.locate import Listing, onnx_file
from harness.probe.locate.aside import aside
from harness.probe.locate.flow import Flow, fingerprint_of
from harness.probe.locate.graph import guilty_pass
from harness.record.run import load_run

PROGRAMS = Path(__file__).parent / "programs"
RULES = {"checks": [{"rules": {}}]}
AGREES = {"checks": [{"agrees": {"step": "eager", "rtol": 3e-6}}]}


def needs(*modules):
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


def verdict(step, check):
    (record,) = (one for one in load_run(Path("reports/latest")).steps if one.name == step)
    return next(one for one in record.verdicts if one.check == check)


@needs("torch", "onnx", "onnxruntime")
def test_a_wrong_onnx_node_is_named_with_its_layer(harness):
    shutil.copy(PROGRAMS / "exports_torch.py", "m.py")
    expected = {
        "slope": ("gate", "in its use 2", "Node: /gate_1/HardSigmoid (HardSigmoid)"),
        "resize": ("between pool and rnn", "Node: /Resize (Resize)"),
        "axis": ("after the last layer, head", "Node: /Softmax (Softmax)"),
        "weight": ("stem.0", "stem.1 (BatchNorm2d) folded into it", "Conv (Conv)"),
        "branch": ("after norm", "Node: choice (If)"),
        "fusion": ("the pass GeluApproximation, at the level ORT_ENABLE_EXTENDED", "not in the"),
    }
    served = {"run": "python m.py {way}", "matrix": {"way": ["right", *expected]}, **AGREES}
    steps = {
        "export": {"run": "python m.py export", **RULES},
        "flat": {"run": "python m.py flat", **RULES},
        "eager": {"run": "python m.py eager", **RULES},
        "served": {**served, "needs": "export"},
    }
    printed = harness("run", write_suite(steps, preload="torch onnx onnxruntime"), code=1).out
    assert verdict("export", "rules").status == "passed"
    assert not verdict("export", "rules").blind_spots  # flat.onnx is held by its inner values
    hidden = verdict("flat", "rules")
    assert (hidden.status, hidden.place) == ("failed", "gate")
    assert "Node: /gate_1/HardSigmoid (HardSigmoid)" in hidden.message
    assert verdict("served-right", "agrees with eager").status == "passed"
    for way, (place, *texts) in expected.items():
        row = results()[f"served-{way}", "agrees with eager"]
        assert verdict(f"served-{way}", "agrees with eager").place == place, row
        assert all(text in row["message"] for text in texts), row
    assert "node      /Resize (Resize)" in printed
    assert "/Resize (Resize)" in Path("reports/latest/report.html").read_text()
    assert not list(Path().glob("*.onnx")) + list(Path("reports").rglob("feed.npz"))


@needs("paddle")
def test_a_paddle_export_is_held_to_its_model_and_its_golden(harness, monkeypatch):
    shutil.copy(PROGRAMS / "exports_paddle.py", "m.py")
    steps = {
        "export": {"run": "python m.py export", **RULES},
        "eager": {"run": "python m.py eager", **RULES},
        "served": {"run": "python m.py serve", "needs": "export", "watch": True},
    }
    suite = write_suite(steps, preload="paddle")
    harness("golden", "update", suite)
    monkeypatch.setenv("FAULT", "slope")
    harness("run", suite, code=1)
    for red in (verdict("export", "rules"), verdict("served", "watch")):
        assert red.place == "gate"
        assert "sigmoid)" in red.message.partition("Node: ")[2]
    assert "on a trial input of [2, 3, 64, 64], [2]" in verdict("export", "rules").message
    monkeypatch.setenv("FAULT", "weights")
    harness("run", suite, code=1)
    assert "the export is faithful" in verdict("served", "watch").message
    assert not Path("reports/latest/locate").exists()


@needs("paddle")
def test_a_flat_output_does_not_hide_a_wrong_paddle_graph(harness):
    shutil.copy(PROGRAMS / "exports_paddle.py", "m.py")
    export = {"run": "python m.py export", **RULES}
    steps = {fault: {**export, "env": {"FAULT": fault}} for fault in ("flat", "hidden")}
    harness("run", write_suite(steps, preload="paddle"), code=1)
    sound, red = verdict("flat", "rules"), verdict("hidden", "rules")
    assert (sound.status, sound.blind_spots) == ("passed", [])
    assert red.place == "gate"
    assert "The output hides this" in red.message
    assert "sigmoid)" in red.message.partition("Node: ")[2]


X = np.random.RandomState(0).randn(4, 64)


def listing(*steps, engine=""):
    """A chain of operators: each is a name, an operator and a function of the value before."""
    flow = Flow()
    value = X
    flow.add(0, value, "", [], "x")
    for at, (name, op, function) in enumerate(steps):
        value = function(value)
        flow.add(at + 1, value, op, [at], name)
        flow.values[-1].in_leaf = not engine
    output = [fingerprint_of(value)]
    return Listing(flow.values, [len(steps)], engine=engine, served=output, plain=output)


def told(model, graph):
    found = locate(listing(*graph, engine="E"), listing(*model), "Net")
    return found.place, dict(found.lines).get("node")


def product(x):
    return x @ np.random.RandomState(1).randn(64, 64)


def test_a_layer_that_starts_as_the_identity_is_blamed_and_not_the_next():
    model = [("fc", "linear", product), ("bn", "batch_norm", np.copy), ("act", "tanh", np.tanh)]
    norm = [("m", "MatMul", product), ("n", "BatchNormalization", lambda x: x * 0.999)]
    assert told(model, [*norm, ("t", "Tanh", np.tanh)]) == ("bn", "n (BatchNormalization)")
    bias = [("m", "MatMul", product), ("b", "Add", lambda x: x + 0.01)]
    assert told(model, [*bias, ("t", "Tanh", np.tanh)]) == ("fc", "b (Add)")


def test_a_missing_operator_blames_no_node_and_an_extra_one_no_layer():
    model = [("act", "tanh", np.tanh), ("fc", "linear", product)]
    place, node = told(model, [("m", "MatMul", product)])
    assert (place, node.partition(".")[0]) == ("act", "none stands for it")
    extra = [("t", "Tanh", np.tanh), ("m", "MatMul", product), ("e", "Exp", np.exp)]
    assert told(model, extra) == ("after the last layer, fc", "e (Exp)")


def scaled(factor):
    return lambda x: x * factor


def relu(x):
    return np.maximum(x, 0)


def hidden_place(model, graph, nudged=None):
    """Behind a head that gives the same for every input."""
    head = ("head", "linear", np.ones_like)
    sides = listing(*graph, head, engine="E"), listing(*model, head)
    fault = inner_fault(*sides, listing(*(nudged or model), head), "Net")
    return fault and fault[1].place


FC = ("fc", "linear", product)
ACT = ("act", "relu", relu)


def test_a_hidden_fault_is_named_where_it_starts():
    wrong = ("m", "Gemm", lambda x: product(x) * 1.001)
    assert hidden_place([FC, ACT], [wrong, ACT]) == "fc"
    assert hidden_place([FC, ACT], [FC, ("e", "Abs", np.abs), FC, ACT]) == "act"
    assert hidden_place([ACT, FC, ACT], [FC, ACT]) == "act"


def test_a_fold_or_another_layout_is_no_hidden_fault():
    model = [("conv", "conv2d", product), ("bn", "batch_norm", lambda x: x * 0.99 + 0.01), ACT]
    folded = [("c", "Conv", lambda x: product(x) * 0.99), ("b", "Add", lambda x: x + 0.01), ACT]
    assert hidden_place(model, folded) is None
    assert hidden_place([FC, ACT], [FC, ("t", "Transpose", np.transpose), ACT]) is None


def test_rounding_is_no_hidden_fault():
    model = [FC, ("scale", "mul", scaled(2)), ACT]
    graph = [FC, ("scale", "mul", scaled(2.002)), ACT]
    assert hidden_place(model, graph) == "scale"
    assert hidden_place(model, graph, nudged=graph) is None

    tiny, large = ("down", "mul", scaled(1e-6)), ("up", "mul", scaled(1e6))
    model = [tiny, ("tanh", "tanh", np.tanh), ("view", "view", np.copy), large, ACT]
    graph = [tiny, ("t", "Tanh", lambda x: np.tanh(x).round(7)), large, ACT]
    assert hidden_place(model, graph) is None

    model = [("choice", "topk", lambda x: x[:2]), FC, ACT]
    assert hidden_place(model, [("k", "TopK", lambda x: x[2:]), FC, ACT]) is None


def test_a_quantised_graph_is_given_no_layer():
    graph = listing(("t", "Tanh", lambda x: np.tanh(x).round(2)), engine="E")
    graph.is_rounded = True
    found = locate(graph, listing(("act", "tanh", np.tanh)), "Net")
    assert not found.place
    assert "not located" in found.sentences


def test_a_golden_alone_tells_the_graph_from_its_optimisation():
    graph = listing(("t", "Tanh", np.tanh), engine="E")
    assert "still differs" in against_golden(graph, [fingerprint_of(X)]).sentences
    graph.served = [fingerprint_of(X)]
    assert "in an optimisation" in against_golden(graph, graph.plain).sentences


@pytest.mark.parametrize("guilty", ["a", "c", "e", ""])
def test_bisection_finds_the_pass(guilty):
    assert guilty_pass("abcde", lambda without: bool(guilty) and guilty in without) == guilty


@needs("onnx")
def test_onnx_is_read_as_the_onnx_package_reads_it():
    import onnx.parser

    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 16]>
        g (float[N] x) => (float[N] z) { z = Add(y, x) y = LeakyRelu<alpha = 0.5>(x) }""")
    long = "y" * 300
    data = onnx_file.with_outputs(model.SerializeToString(), [long])
    assert [one.name for one in onnx.load_from_string(data).graph.output] == ["z", long]
    assert [node[1:3] for node in onnx_file.nodes(data)] == [
        ("LeakyRelu", ["x"]),
        ("Add", ["y", "x"]),
    ]


def test_a_crash_in_the_fork_keeps_what_was_found():
    def task():
        yield {"error": 1}
        os._exit(1)

    assert aside(task) == {"error": 1, "problem": "it crashed, or took over 120 s"}
