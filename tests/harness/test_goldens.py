from pathlib import Path

import pytest
from support import python_step, read_json, results, write_suite

ECHO = "import numpy; numpy.savez(out / 'tensors.npz', y=[float(os.environ['{}'])])"


def stored():
    return {path.name: path.read_bytes() for path in Path("golden").iterdir()}


@pytest.fixture
def recorded(harness, monkeypatch):
    """Two steps, whose outputs are the variables A and B, with a golden each."""
    Path("weights").write_text("1")
    steps = {
        name: python_step(
            ECHO.format(name),
            reads="weights",
            checks=[{"tensors": {"name": "y", "golden": f"golden/{name}.npz"}}],
        )
        for name in "AB"
    }
    write_suite(steps, tolerances="tolerances.json")
    Path("tolerances.json").write_text('{"format": 1, "tolerances": {"y/fp32": {"limit": 0.01}}}')
    monkeypatch.setenv("A", "1")
    monkeypatch.setenv("B", "2")
    harness("golden", "update", "suite.yaml", "--reason", "first")
    return stored()


def test_run_and_diff_write_nothing_and_update_only_what_moved(harness, recorded, monkeypatch):
    monkeypatch.setenv("A", "1.001")
    monkeypatch.setenv("B", "2.5")
    monkeypatch.setenv("FLAGS_new", "1")
    assert "Since the golden: FLAGS_new none -> 1" in harness("run", "suite.yaml", code=1).out
    assert (
        "golden/B.npz changes (from B)\n  y: 1 of 1 y differ"
        in harness("golden", "diff", "reports/latest", code=1).out
    )
    assert stored() == recorded
    harness("golden", "update", "reports/latest", "--reason", "second")
    assert [name for name in sorted(recorded) if stored()[name] != recorded[name]] == [
        "B.npz",
        "provenance.json",
    ]
    assert [entry["reason"] for entry in read_json("golden/provenance.json")["files"].values()] == [
        "first",
        "second",
    ]
    harness("run", "suite.yaml")


@pytest.mark.parametrize("value", ["nan", "crash"])
def test_update_refuses_everything_if_one_step_is_unsound(harness, recorded, monkeypatch, value):
    monkeypatch.setenv("A", "5")
    monkeypatch.setenv("B", value)
    assert "No golden changed" in harness("golden", "update", "suite.yaml", code=1).err
    assert stored() == recorded


def test_changed_inputs_are_a_stale_golden_not_drift(harness, recorded):
    Path("weights").write_text("2")
    harness("run", "suite.yaml", code=1)
    assert results()["A", "y"]["message"].startswith("stale golden: ../weights changed")
    harness("golden", "update", "reports/latest")
    assert stored()["A.npz"] == recorded["A.npz"]
    harness("run", "suite.yaml")


def test_unused_goldens_are_listed(harness, recorded):
    Path("golden/old.npz").touch()
    assert "golden/old.npz is unused" in harness("golden", "diff", "suite.yaml").out


def test_an_installed_copy_s_goldens_are_read_only(harness, recorded, monkeypatch):
    monkeypatch.setattr("harness.golden.update.INSTALLED_ROOT", Path.cwd())
    assert "read-only" in harness("golden", "update", "suite.yaml", code=2).err


def test_tolerances_come_from_green_runs_only(harness, recorded, monkeypatch):
    monkeypatch.setenv("A", "1.00025")
    harness("run", "suite.yaml", "--out=green")
    harness("tolerances", "green", "--write", "tolerances.json")
    assert read_json("tolerances.json")["tolerances"] == {
        "y/fp32": {"limit": 0.003, "noise": 0.00025, "factor": 10, "comparisons": 2}
    }
    monkeypatch.setenv("A", "1.005")
    harness("run", "suite.yaml", "--out=red", code=1)
    assert "find the cause" in harness("tolerances", "green", "red", code=2).err
