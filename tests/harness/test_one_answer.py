"""A golden of a model that always gives one answer comes with a warning."""

from pathlib import Path

import pytest
from support import leave, leaving, read_json, scored, write_suite

from harness.verdict import ONE_ANSWER

PROGRAM = """
import torch
torch.manual_seed(0)
class Biased(torch.nn.Linear): pass
class Sound(torch.nn.Linear): pass
class Boxes(torch.nn.Linear): pass
class Repeated(torch.nn.Linear): pass
biased, sound, boxes, repeated = (k(8, 5).eval() for k in (Biased, Sound, Boxes, Repeated))
with torch.no_grad():
    biased.bias[3] += 20
    boxes.weight *= 10
    boxes.weight[4] = boxes.weight.abs().sum(0)
    for width in range(2, 12):
        biased(torch.randn(1, width, 8))
        sound(torch.randn(1, 8))
        boxes(torch.rand(2, 8) * width)
        repeated(torch.ones(1, 8))
"""
ENDS_AT_ONCE = """
import numpy as np, onnxruntime
from onnx import helper
x, y = (helper.make_tensor_value_info(name, 1, [1, 4, 6]) for name in "xy")
graph = helper.make_graph([helper.make_node("Tanh", ["x"], ["y"])], "g", [x], [y])
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
session = onnxruntime.InferenceSession(model.SerializeToString())
for n in range(6):
    image = np.random.RandomState(n).rand(1, 4, 6).astype("f")
    image[0, 0, 0] = 9
    scores = session.run(None, dict(x=image))[0][0]
    text = "".join("$abcde"[at] for at in scores.argmax(-1)).partition("$")[0]
    print(f"Predicts of word_{n}.png:{(text, round(float(scores.mean()), 4))}")
"""


def warnings():
    steps = read_json("reports/latest/run.json")["steps"]
    return [text for step in steps for text in step["warnings"] if ONE_ANSWER in text]


@pytest.mark.parametrize(
    ("wrong", "keys", "count"),
    [((), {}, 1), ((7,), {}, 0), ((), {"expected_warnings": "one answer"}, 0)],
)
def test_samples_with_one_text(harness, wrong, keys, count):
    leave("made", samples=scored(wrong))
    write_suite({"a": leaving("made", checks=[{"samples": {"atol": 0}}], **keys)})
    assert harness("golden", "update", "suite.yaml").out.count(ONE_ANSWER) == count
    assert Path("reports/latest/report.html").read_text().count("all 100 samples") >= count
    assert len(warnings()) == count


def test_only_scores_that_pick_one_class_for_different_inputs(harness):
    pytest.importorskip("torch")
    Path("m.py").write_text(PROGRAM)
    write_suite({"a": {"run": "python m.py", "watch": True}})
    harness("run", "suite.yaml", code=1)  # it has no golden yet
    (warning,) = warnings()
    assert "Biased picks class 3 for all 10 different inputs" in warning


def test_an_engine_whose_printed_answer_is_always_empty(harness):
    pytest.importorskip("onnxruntime")
    Path("m.py").write_text(ENDS_AT_ONCE)
    write_suite({"a": {"run": "python m.py", "watch": True}})
    told = "all 6 answers in the log are ''"
    assert told in harness("golden", "update", "suite.yaml").out
    assert told in harness("run", "suite.yaml").out
