"""The reruns that measure noise: how many there are, and what each step sees in them."""

from collections import Counter
from pathlib import Path

from support import python_step, read_json, write_suite

# Rounding leads this training far astray, and moves what follows it only a little.
TRAINING = """
moved = 'TIPC_VARIANT' in os.environ
(out / 'weight').write_text(str(1 + 1e-3 * moved))
"""
INFERENCE = """
import numpy
weight = float(pathlib.Path(sys.argv[1], 'weight').read_text())
rounding = 2e-6 * ('TIPC_VARIANT' in os.environ)
numpy.savez(out / 'tensors.npz', logits=[weight + rounding], y=[weight + rounding])
"""


def reruns():
    return Counter(log.stem for log in Path("reports/latest/noise").rglob("*.log"))


def limits():
    (path,) = Path("golden").rglob("tolerances.json")
    return {name: entry["limit"] for name, entry in read_json(path)["tolerances"].items()}


def test_the_same_reruns_measure_a_chain_and_a_step_alone(harness):
    def inference(*checks):
        step = python_step(INFERENCE, needs="train", checks=list(checks))
        step["run"].append("{train.out}")
        return step

    steps = {"train": python_step(TRAINING, "train"), "t": inference({"tensors": {"name": "y"}})}
    steps["other"] = inference({"parity": {"step": "t"}})
    harness("golden", "update", write_suite(steps))
    assert reruns() == {"train": 3, "t": 4, "other": 2}
    assert limits() == {"y/fp32": 0.02, "logits/fp32": 2e-5}


def test_a_training_that_refuses_other_kernels_is_measured_on_its_own(harness, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    code = """
import numpy
assert 'ATEN_CPU_CAPABILITY' not in os.environ
numpy.savez(out / 'tensors.npz', y=[1 + 2e-5 * (os.environ['OMP_NUM_THREADS'] == '2')])
"""
    step = python_step(code, "train", checks=[{"tensors": {"name": "y"}}])
    assert "a failed in run 1" in harness("golden", "update", write_suite({"a": step})).out
    assert limits() == {"y/fp32": 2e-4}
