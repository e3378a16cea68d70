"""An update shows what gets worse and loses nothing, and a limit never comes from a fault."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    ROOT,
    leave,
    leaving,
    python_step,
    read_csv,
    read_json,
    results,
    scored,
    start,
    write_suite,
)

FLOOR = {"metric": {"name": "acc", "at_least": 0.9}}
SAMPLES = {"samples": {"golden": "g/s.csv", "atol": 0}}
NO_WORSE = {"no_worse": {"baseline": "g/s.csv"}}


def model(wrong, count=100):
    leave("a", {"acc": 1 - wrong / count}, scored(range(wrong), count))


def wrong_in_golden():
    return sum(row["correct"] == "False" for row in read_csv("g/s.csv"))


@pytest.mark.parametrize("floor_on", ["a", "b"])
def test_a_run_below_its_floor_is_recorded_only_by_force(harness, floor_on):
    steps = {"a": leaving("a", checks=[SAMPLES]), "b": leaving("a", checks=[])}
    steps[floor_on]["checks"].append(FLOOR)
    model(0)
    harness("golden", "update", write_suite(steps))
    model(50)
    refusal = harness("golden", "update", "suite.yaml", code=1)
    assert "acc is 0.5, below 0.9" in refusal.out
    assert "acc drops from 1 to 0.5" in refusal.out
    assert wrong_in_golden() == 0
    harness("golden", "update", "reports/latest", "--force")
    assert wrong_in_golden() == 50


def test_an_update_keeps_the_last_reason(harness):
    model(0)
    harness("golden", "update", write_suite({"a": leaving("a", checks=[SAMPLES])}), "--reason=why")
    model(1)
    harness("golden", "update", "suite.yaml")
    assert read_json("g/provenance.json")["files"]["s.csv"]["reason"] == "why"


def test_a_drop_is_shown_even_if_the_golden_holds_only_arrays(harness):
    leave("a", {"acc": 0.9}, logits=[1.0])
    harness("golden", "update", write_suite({"a": leaving("a", checks=[{"tensors": {"atol": 0}}])}))
    leave("a", {"acc": 0.6}, logits=[2.0])
    assert "acc drops from 0.9 to 0.6" in harness("golden", "diff", "suite.yaml", code=1).out


def test_a_total_collapse_differs_though_p_underflows(harness):
    model(0, 2000)
    harness("golden", "update", write_suite({"a": leaving("a", checks=[NO_WORSE])}))
    model(2000, 2000)
    assert "acc drops from 1 to 0" in harness("golden", "diff", "suite.yaml", code=1).out


def test_a_better_model_replaces_the_baseline_and_a_slightly_worse_one_does_not(harness):
    write_suite({"a": leaving("a", checks=[NO_WORSE])})
    for wrong, kept in ((30, 30), (10, 10), (12, 10)):
        model(wrong)
        harness("golden", "update", "suite.yaml")
        assert wrong_in_golden() == kept
    model(30)
    harness("run", "suite.yaml", code=1)


def test_modes_and_steps_that_share_a_golden_keep_each_other_s_parts(harness):
    def step(name, **keys):
        arrays = {"tensors": {"name": name, "golden": "g/t.npz", "atol": 0}}
        metrics = {"metrics": {"names": [name], "golden": "g/m.json"}}
        leave(name, {name: 1}, **{name: [1.0]})
        return leaving(name, checks=[arrays, metrics], **keys)

    lite = ["lite_train_lite_infer"]
    whole = ["whole_infer"]
    write_suite(
        {"x": step("x", modes=lite), "y": step("y", modes=whole), "z": step("z", modes=whole)}
    )
    for command in (["golden", "update"], ["run"]):
        for mode in lite + whole:
            harness(*command, "suite.yaml", "--mode", mode)
    assert set(np.load("g/t.npz")) == set(read_json("g/m.json")) == set("xyz")


def test_updates_at_once_lose_nothing(harness):
    leave("a", x=[1.0])
    for name in "abcd":
        check = {"tensors": {"name": "x", "golden": f"g/{name}.npz", "atol": 0}}
        harness(
            "run", write_suite({"a": leaving("a", checks=[check])}, name), f"--out=r{name}", code=1
        )
    updates = [start("harness", "golden", "update", f"r{name}") for name in "abcd"]
    assert [update.wait() for update in updates] == [0] * 4
    names = [f"{name}.npz" for name in "abcd"]
    assert list(read_json("g/provenance.json")["files"]) == names
    assert sorted(path.name for path in Path("g").iterdir()) == [*names, "provenance.json"]


def test_goldens_of_format_1_stay_green_and_update(harness):
    shutil.copytree(ROOT / "examples/own_model", "example")
    assert read_json("example/golden/provenance.json")["format"] == 1
    assert "updated 0" in harness("golden", "update", "example/suite.yaml").out
    Path("example/fit.py").write_text(
        Path("example/fit.py").read_text().replace("3 * x", "3.001 * x")
    )
    assert "updated 1" in harness("golden", "update", "example/suite.yaml").out
    harness("run", "example/suite.yaml")


def test_red_lists_what_differs_from_the_golden_s_record(harness, monkeypatch):
    def commit(message):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", "add", "model.py"], check=True)
        subprocess.run(["git", *identity, "commit", "-qm", message], check=True)

    subprocess.run(["git", "init", "-q"], check=True)
    Path("model.py").write_text("")
    commit("Start")
    Path("rec.yml").write_text("Decode: {img_mode: BGR, size: 3}")
    Path("w.pt").write_text("1")
    code = "(out / 'metrics.json').write_text(json.dumps(dict(x=int(os.environ.get('X', 0)))))"
    step = python_step(code, checks=[{"metrics": {"names": ["x"]}}])
    step["run"] += ["rec.yml", "w.pt"]
    harness("golden", "update", write_suite({"a": step}))
    monkeypatch.setenv("X", "1")
    assert "The environment is the golden's" in harness("run", "suite.yaml", code=1).out
    Path("site/extra-1.0.dist-info").mkdir(parents=True)
    Path("site/extra-1.0.dist-info/METADATA").write_text("Name: extra\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", "site")
    assert "Since the golden: extra none -> 1.0" in harness("run", "suite.yaml", code=1).out
    Path("rec.yml").write_text("Decode: {size: 3, img_mode: RGB}")
    Path("w.pt").write_text("2")
    Path("model.py").write_text("# new")
    commit("Widen the stem")
    printed = harness("run", "suite.yaml", code=1).out
    listed = printed.split("Since the goldens:\n")[1].split("\n\n")[0].splitlines()
    assert [line.split(None, 1)[1] for line in listed[:4]] == [
        "rec.yml: Decode.img_mode BGR -> RGB",
        "w.pt changed",
        "model.py changed",
        "extra none -> 1.0",
    ]
    assert listed[4].endswith("Widen the stem")
    assert "If the change is intended: tipc-harness golden update reports/" in printed
    for name in ("summary.md", "report.html"):
        assert "rec.yml: Decode.img" in Path("reports/latest", name).read_text()


# Its output moves by SHIFT, and by 1e-4 for each thread past the first.
DRIFTING = """
import numpy, os
shift = float(os.environ.get("SHIFT", 0)) + 1e-4 * (int(os.environ.get("FLAGS_threads", 1)) - 1)
numpy.savez(os.environ["TIPC_RESULTS"] + "/tensors.npz", y=[1 + shift])
"""


@pytest.fixture
def measure(harness):
    """Runs the suite with some variables set, and measures the noise of those runs."""
    Path("s.py").write_text(DRIFTING)
    step = {"run": "python s.py", "checks": [{"tensors": {"name": "y"}}]}
    write_suite({"a": step}, tolerances="t.json")
    Path("t.json").write_text('{"format": 1, "tolerances": {"y/fp32": {"limit": 1e-3}}}')
    harness("golden", "update", "suite.yaml")

    def of(*settings, code, options=()):
        from harness.cli import main

        shutil.rmtree("runs", ignore_errors=True)
        for number, variables in enumerate(settings):
            with pytest.MonkeyPatch.context() as patch:
                for name, value in variables.items():
                    patch.setenv(name, str(value))
                main(["run", "suite.yaml", f"--out=runs/{number}"])
        return harness("tolerances", *Path("runs").iterdir(), "--write=t.json", *options, code=code)

    return of


def limit():
    return read_json("t.json")["tolerances"]["y/fp32"]["limit"]


@pytest.mark.parametrize("has_limit", [True, False])
def test_an_error_that_nothing_explains_is_no_noise(measure, has_limit):
    if not has_limit:
        Path("t.json").unlink()
    for runs in ([{"SHIFT": 9e-4}], [{}, {"SHIFT": 9e-4}], [{"SHIFT": 9e-4}] * 3):
        assert "could explain it" in measure(*runs, code=2).err


def test_an_error_of_changed_code_needs_a_run_that_clears_the_code(measure):
    Path("s.py").write_text(DRIFTING + "# changed")
    assert "nothing shows that this code" in measure({"FLAGS_threads": 4}, code=2).err
    measure({}, {"FLAGS_threads": 4}, code=0)
    assert limit() == 0.003


def test_an_error_beyond_rounding_is_no_noise_unless_forced(measure):
    Path("t.json").unlink()
    assert "more than rounding" in measure({"FLAGS_threads": 2000}, code=2).err
    measure({"FLAGS_threads": 2000}, options=["--force", "--reason=known"], code=0)
    assert read_json("t.json")["tolerances"]["y/fp32"]["reason"] == "known"


def test_a_program_that_never_repeats_is_measured_from_several_runs(measure):
    measure(*({"SHIFT": shift} for shift in (2e-4, -3e-4, 4e-4)), code=0)
    assert limit() == 0.005


def test_an_update_measures_a_missing_limit(harness, monkeypatch):
    code = "import numpy; numpy.savez(out / 'tensors.npz', y=[1 + {}])"
    noise = "2e-5 * ('MKL_CBWR' in os.environ) + float(os.environ.get('SHIFT', 0))"
    write_suite({"a": python_step(code.format(noise), checks=[{"tensors": {"name": "y"}}])})
    harness("golden", "update", "suite.yaml")
    harness("run", "suite.yaml")
    assert results()["a", "y"]["limit"] == "0.0002"
    monkeypatch.setenv("SHIFT", "3e-4")
    harness("run", "suite.yaml", code=1)


def test_a_first_parity_limit_does_not_come_from_the_disagreement(harness):
    leave("a", logits=[1.0])
    leave("b", logits=[1.0005])
    write_suite({"a": leaving("a"), "b": leaving("b", checks=[{"parity": {"step": "a"}}])})
    harness("golden", "update", "suite.yaml")
    harness("run", "suite.yaml", code=1)
    assert results()["b", "parity with a"]["limit"] == "1e-05"


def test_a_new_array_hides_no_change_of_another(harness):
    check = {"tensors": {"name": "group", "golden": "golden.npz", "atol": 0}}
    write_suite({"a": leaving("left", checks=[check])})
    leave("left", **{"group/old": np.zeros(2)})
    harness("golden", "update", "suite.yaml")
    leave("left", **{"group/old": np.ones(2), "group/new": np.ones(2)})
    printed = harness("golden", "diff", "suite.yaml", code=1).out
    assert "only one side has group/new; and these differ: group/old" in printed
