"""Programs that know nothing of the harness, watched."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, python_step, read_json, red, results, statuses, write_suite

from harness import probe
from harness.cli import main
from harness.compare.traces import Entry, Trace, read_trace
from harness.compare.traces.layers import compare_traces, describe_chaos
from harness.compare.traces.limits import measure_limits
from harness.probe.fingerprint import summaries

pytest.importorskip("torch", reason="needs the `reference` extra")


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    shutil.copy(Path(__file__).parent / "programs/torch_training.py", folder / "train.py")
    suite = folder / "suite.yaml"
    suite.write_text("steps: {train: {run: python train.py, watch: true}}")
    assert main(["golden", "update", str(suite), "--out", str(folder / "recording")]) == 0
    return suite


def test_an_unseeded_training_is_green_on_another_thread_count(harness, training):
    harness("run", training, "--threads=2")
    assert results()["train", "watch"]["status"] == "passed"
    assert (training.parent / "golden/suite/train.watch.npz").exists()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("weights", "first to diverge: head.bias (starting weights)"),
        ("input", "first to diverge: Net (input, training call 1)"),
        ("epsilon", "first to diverge: body.mlp.1 (forward, training call 1)"),
        ("scaled", "first to diverge: body.mlp.0 (forward, training call 1)"),
        ("renamed and scaled", "first to diverge: trunk.mlp.0 (forward, training call 1)"),
        ("zero_grad", "first to diverge: head.bias (gradient, step 2)"),
        ("decay", "first to diverge: AdamW's weight_decay (update, step 1)"),
        ("removed", "Removed: body.mlp.3. All"),
    ],
)
def test_red_names_the_place_and_its_kind(harness, training, monkeypatch, change, named):
    monkeypatch.setenv("CHANGE", change)
    harness("run", training, code=1)
    assert red()["train", "watch"].startswith(named)


@pytest.mark.parametrize(
    ("change", "note"), [("renamed", "Renamed: body.mlp.0 to trunk.mlp.0"), ("added", "Added: ")]
)
def test_a_harmless_change_is_reported_and_stays_green(
    harness, training, monkeypatch, change, note
):
    monkeypatch.setenv("CHANGE", change)
    harness("run", training)
    assert note in results()["train", "watch"]["message"]


def watched(code, **variables):
    """What the code prints with the probe loaded."""
    path = os.pathsep.join([probe.BOOT_FOLDER, variables.pop("PYTHONPATH", "")])
    env = {"TIPC_WATCH": "1", "TIPC_RESULTS": "out", "PYTHONPATH": path, **variables}
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | env, text=True)


def test_a_seeded_program_gives_the_same_bits():
    code = """
import random, numpy, torch
random.seed(1); numpy.random.seed(2); torch.manual_seed(3)
net = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Dropout(0.5))
sgd = torch.optim.SGD(net.parameters(), 0.1)
for _ in range(5):
    net(torch.rand(4, 3) + random.random() + numpy.random.rand()).sum().backward(); sgd.step()
print(net[0].weight.tolist(), random.random(), numpy.random.rand(), torch.rand(1).item())
"""
    assert watched(code) == subprocess.check_output([sys.executable, "-c", code], text=True)
    assert {
        entry.when for entry in read_trace(Path("out/trace")).entries if entry.kind == "update"
    } == {
        "step 1",
        "step 2",
        "step 3",
    }


def test_the_program_keeps_its_sitecustomize_its_modules_and_its_temporary_names():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MINE = True")
    code = """
import sys, sitecustomize, tempfile, random
assert sitecustomize.MINE and not {"numpy", "harness"} & set(sys.modules)
print(random.Random().random(), random.seed(), random.random(), tempfile.mktemp())
"""
    first, second = (watched(code, PYTHONPATH="site").split() for _ in range(2))
    assert (first[:3] == second[:3], first[3] == second[3]) == (True, False)


def test_only_rank_0_records():
    watched("import torch; torch.nn.Linear(1, 1)(torch.ones(1))", RANK="1")
    assert not Path("out").exists()


def test_a_watched_step_that_recorded_nothing_fails(harness):
    write_suite({"a": python_step("pass", watch=True)})
    assert "recorded nothing" in harness("run", "suite.yaml", code=1).out
    assert "No golden changed" in harness("golden", "update", "suite.yaml", code=1).err


def test_the_explicit_form(harness, monkeypatch):
    code = """
import torch
from harness.probe import record
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.ReLU()).eval()
model[0].register_forward_hook(lambda _, __, output: output * float(os.environ.get("SCALE", 1)))
with record(ids=["a", "b"]) as results:
    results.watch(model)
    for _ in range(2):
        results.add("logits", model(torch.rand(1, 4, 2)), decoding="greedy")
    results.metric("acc", torch.tensor(0.5))
"""
    layers = {"fingerprints": {"group": "layer", "rtol": 1e-5}}
    write_suite({"a": python_step(code, checks=[layers, {"tensors": {"atol": 1e-5}}])})
    harness("golden", "update", "suite.yaml")
    folder = Path("reports/latest/steps/suite/a")
    assert read_json(folder / "metrics.json") == {"samples": 2, "acc": 0.5}
    assert read_json(folder / "outputs.json")["decoding"] == {"logits": "greedy"}
    assert np.load(folder / "tensors.npz")["logits"].shape == (2, 4, 3)
    monkeypatch.setenv("SCALE", "1.005")
    assert "first to diverge: layer/0" in harness("run", "suite.yaml", code=1).out


def test_a_classic_config_gains_numbers(harness):
    """Our own, which runs Paddle's training, export and inference."""
    for name in ("tools", "golden", "test_configs"):
        shutil.copytree(ROOT / name, name)
    config = "test_configs/robustscanner/train_infer_python.txt"
    options = ["--on-cpu", "--set", "--rec_batch_num=6|1", "--set=enable_mkldnn=False"]
    assert "only exit codes" in harness("run", config, *options, "--only=train*").out
    harness("golden", "update", config, *options, "--only=export*")
    harness("run", "test_configs", *options, "--only=export*")
    assert [row["status"] for (_, check), row in results().items() if check == "watch"] == [
        "passed"
    ] * 2
    faster = "--set=null=x", "--set=Global.epoch_num=2"
    assert "no suite here takes null" in harness("run", config, *faster, code=2).err
    text = Path("test_configs/rec_lite.yml").read_text()
    Path("test_configs/rec_lite.yml").write_text(text.replace("beta2: 0.999", "beta2: 0.99"))
    harness("run", config, *options, code=1)
    train, _, _, _, second_inference = statuses()
    assert red()[train, "watch"].startswith("first to diverge: Adam's beta2 (update, step 1)")
    assert "Optimizer.beta2 0.999 -> 0.99" in red()[train, "watch"]
    agreements = [row for (step, check), row in results().items() if step == second_inference]
    assert "on 32 shared inputs" in agreements[-1]["message"]


EXPORTED = """
import numpy, onnx, onnxruntime, torch
x = numpy.random.rand(6, 4).astype("f4")
net = torch.nn.Linear(4, 4, bias=False).eval()
if sys.argv[1] == "eager":
    sys.exit(net(torch.tensor(x)) is None)
scale = float(os.environ.get("SCALE", 1))
model = onnx.parser.parse_model('''<ir_version: 8, opset_import: ["" : 16]>
    g (float[N, 4] x) => (float[N, 4] y) { y = MatMul(x, w) }''')
weights = net.weight.detach().numpy().T * numpy.float32(scale)
model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
session = onnxruntime.InferenceSession(model.SerializeToString())
for rows in (x[4:], x[:4]):
    session.run(None, dict(x=rows))
"""


@pytest.mark.parametrize(("scale", "code"), [("1", 0), ("1.005", 1)])
def test_an_export_must_agree_with_the_eager_model_on_the_same_input(
    harness, monkeypatch, scale, code
):
    monkeypatch.setenv("SCALE", scale)
    Path("s.py").write_text(f"import os, sys{EXPORTED}")
    check = {"agrees": {"step": "eager", "rtol": 1e-5}}
    write_suite(
        {
            "eager": {"run": "python s.py eager"},
            "onnx": {"run": "python s.py onnx", "checks": [check]},
        }
    )
    harness("run", "suite.yaml", code=code)
    assert results()["onnx", "agrees with eager"]["message"].startswith("on 6 shared inputs")


@pytest.mark.parametrize("size", [1, 100, 50_000])
def test_a_summary_tells_a_change_of_size_from_one_of_pattern(size):
    values = np.random.RandomState(0).rand(1, size).astype("f4")
    plain, scaled, negated = (summaries(v)[0] for v in (values, values * 1.005, -values))
    assert scaled[0] / plain[0] == pytest.approx(1.005)
    np.testing.assert_allclose(scaled[1:], plain[1:], atol=1e-5)
    assert np.abs(negated - plain).max() > 0.01
    assert np.isfinite(summaries(np.float32([[1, -np.inf, np.nan, -3e38]]))).all()


def test_what_is_too_chaotic_is_listed_and_gates_nothing():
    entries = [Entry("input", "x", "call 1", "f"), Entry("forward", "y", "call 1", "f")]

    def trace(output):
        return Trace(entries, np.array([[1.0] * 9, [output] * 9]))

    golden = trace(1)
    golden.limits = measure_limits(golden, [trace(1.5)], [], trained_before=False)
    assert describe_chaos(golden).startswith("1 of 2 are too chaotic to gate (1 forward), from y")
    assert compare_traces(trace(9), golden).status == "skipped"
