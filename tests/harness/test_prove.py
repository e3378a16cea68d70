import ast
import signal
from pathlib import Path

import psutil
import pytest
from support import ROOT, python_step, read_csv, start, wait_for, write_suite

from harness.execute.command import free_port
from harness.isolation.choice import method_for
from harness.plan.model import Request
from harness.prove.doubts import Witness
from harness.prove.faults import Edit, Fault, Nudge
from harness.prove.faults.mutants import mutants
from harness.prove.faults.source import Source
from harness.prove.trial import Bench
from harness.run.lifecycle import execute_run
from harness.run.opening import new_run

LIBRARY = """\
import logging


def area(width, height):
    if width < 0:
        raise ValueError(width + 1)
    logging.getLogger().info("%s", width + 1)
    return width * height


def unchecked(x):
    return x + 1


def never_called(x):
    return x - 1


def count_down(x):
    while x:
        x -= 1
"""
PROGRAM = """\
import json, os, sys
from shapes import lib
open("calls", "a").write(sys.argv[1])
lib.unchecked(1), lib.count_down(2)
value = lib.area(3, 4) if sys.argv[1] == "a" else 0
json.dump({"value": value}, open(os.environ["TIPC_RESULTS"] + "/metrics.json", "w"))
"""


def files():
    return {
        path: path.read_bytes()
        for path in Path().rglob("*.*")
        if path.is_file() and "proof" not in path.parts
    }


@pytest.fixture
def project(harness):
    Path("shapes").mkdir()
    Path("shapes/__init__.py").touch()
    Path("shapes/lib.py").write_text(LIBRARY)
    Path("main.py").write_text(PROGRAM)
    check = {"metrics": {"names": ["value"]}}
    steps = {n: {"run": f"python main.py {n}", "reads": "shapes", "checks": [check]} for n in "ab"}
    harness("golden", "update", write_suite(steps))
    return "prove", "suite.yaml", "--source", "shapes", "--out", "proof"


def outcomes():
    return {row["change"]: (row["outcome"], row["check"]) for row in read_csv("proof/proof.csv")}


def test_each_outcome_and_the_user_s_files_stay_as_they_are(harness, project):
    before = files(), Path("calls").read_text()
    printed = harness(*project, "--floor=0.5", code=1).out
    assert (files(), Path("calls").read_text()) == before
    assert outcomes()["width * height -> width / height"] == ("caught", "a: metrics")
    assert outcomes()["x + 1 -> x - 1"] == ("survived", "")
    assert outcomes()["x - 1 -> x + 1"] == ("unreached", "")
    assert outcomes()["x -= 1 -> pass"][0] == "crashed"
    assert not [change for change in outcomes() if "width <" in change or "width + 1" in change]
    assert Path("proof/proof.csv").read_text().startswith("kind,place,change,outcome,check\n")
    assert "8 random mutants: 1 caught, 2 crashed, 3 survived, 2 unreached" in printed
    assert "Never red: b: metrics" in printed
    page = Path("proof/proof.html").read_text()
    assert "<ins>+    return (x - 1)</ins>" in page


def test_a_proof_goes_on_where_it_was_interrupted(harness, project):
    proof = start("harness", *project, "--jobs=1", "--seed=3")
    wait_for(Path("proof/proof.json").exists)
    proof.send_signal(signal.SIGINT)
    assert "goes on from here" in proof.communicate()[0]
    done = len(read_csv("proof/proof.csv"))
    assert f"Planting {8 - done} of 8" in harness(*project, "--seed=3").out
    assert len(read_csv("proof/proof.csv")) == 8
    assert "other code or options" in harness(*project, "--seed=4", code=2).err


def test_a_red_suite_proves_nothing(harness, project):
    Path("main.py").write_text(PROGRAM.replace("3, 4", "3, 5"))
    assert "red without any fault" in harness(*project, code=1).err


def test_written_faults_and_absolute_paths(harness, project):
    Path("faults.yaml").write_text(
        "faults: [{name: sum, file: shapes/lib.py, old: '* h', new: + h}]"
    )
    Path("suite.yaml").write_text(
        Path("suite.yaml").read_text().replace("main.py", str(Path("main.py").absolute()))
    )
    harness(*project, "--mutants=0", "--faults=faults.yaml", "--floor=1")
    assert outcomes() == {"sum": ("caught", "a: metrics")}


def test_a_watched_layer_is_nudged_and_named(harness):
    pytest.importorskip("torch")
    Path("net.py").write_text(
        "from torch import nn, rand\nnn.Sequential(nn.Linear(4, 4), nn.Tanh())(rand(2, 4))"
    )
    harness("init", "--", "python", "net.py")
    harness("golden", "update", "suite.yaml")
    printed = harness("prove", "suite.yaml", "--mutants=0", "--nudges=2", "--out=proof").out
    assert "2 nudged layers: 2 caught" in printed
    assert "2 of 2 faults with a known place were named there" in printed
    assert [row["layer"] for row in read_csv("proof/layers.csv")] == ["0", "1", "Sequential"]


def test_every_mutant_of_rscan_is_other_python_and_a_seed_repeats():
    sources = [Source(path) for path in sorted((ROOT / "rscan/training").glob("*.py"))]
    drawn = mutants(sources, 10_000, 0, str)
    assert len(drawn) > 200
    for fault in drawn:
        assert ast.dump(ast.parse(fault.how.edited)) != ast.dump(ast.parse(fault.how.source))
    assert mutants(sources, 5, 0, str) == drawn[:5] != mutants(sources, 5, 1, str)


def small_project(program, **keys):
    """Its one check cannot notice any mutant of `lib.py`."""
    Path("lib.py").write_text("def unused(a):\n    return a * 2 + 1\n")
    step = python_step(f"import lib; lib.unused(1)\n{program}", **keys)
    return "prove", write_suite({"a": step}), "--source=lib.py", "--mutants=2", "--out=proof"


@pytest.mark.parametrize("method", ["overlay", "copy"])
def test_no_trial_leaves_anything_for_the_next(harness, monkeypatch, method):
    monkeypatch.setenv("TIPC_ISOLATION", method)
    Path("model").write_text("mine")
    Path("where").write_text(str(Path("model").absolute()))
    words = small_project("os.makedirs('output'); open(open('where').read(), 'w')")
    assert "0 crashed, 2 survived" in harness(*words).out
    assert (Path("model").read_text(), Path("output").exists()) == ("mine", False)


def test_trials_that_meet_at_one_port_catch_nothing(harness):
    hold = (
        f"import socket; s = socket.socket(); s.bind(('127.0.0.1', {free_port()})); time.sleep(1)"
    )
    assert "0 crashed, 2 survived" in harness(*small_project(hold), "--jobs=2").out


def test_a_nudge_that_breaks_the_program_is_no_catch():
    step = python_step("assert 'TIPC_NUDGE' not in os.environ")
    baseline = new_run(Request((str(write_suite({"a": step})),), str(Path.cwd())), Path("run"))
    execute_run(baseline, 1)
    fault = Fault("nudge", "layer", "", Nudge("suite/a", "layer", 1.01))
    with Bench(baseline, Path("trial").absolute(), {}, Witness()).opened() as bench:
        assert bench.try_fault(fault, {"suite/a"}).result.outcome == "inconclusive"


def test_trials_share_their_imports_and_each_sees_only_its_own_fault():
    code = "import tipc_common.errors as e, os; assert e.some([1, 2]) == '1, 2'"
    suite = write_suite({"a": python_step(code)}, preload="tipc_common.errors")
    baseline = new_run(Request((str(suite),), str(Path.cwd())), Path("run"))
    execute_run(baseline, 1)
    file = ROOT / "tipc_common/errors.py"
    source = file.read_text()
    parents = set()
    with Bench(baseline, Path("trial").absolute(), {}, Witness()).opened() as bench:
        for text, outcome in (('"; "', "crashed"), ('", "', "survived"), ('". "', "crashed")):
            at = source.index('", "', source.index("def some"))
            fault = Fault("mutant", "", "", Edit(file, source, at, at + 4, text, range(1)))
            assert bench.try_fault(fault, {"suite/a"}).result.outcome == outcome
            children = psutil.Process().children()
            parents |= {one.pid for one in children if "warm_parent" in " ".join(one.cmdline())}
    assert len(parents) == (method_for(Path("run"), Path.cwd()).name == "overlay")


def test_a_crash_that_needs_no_fault_is_no_catch(harness):
    words = small_project("assert 'baseline' in str(out)")
    printed = harness(*words, "--floor=0.5", code=1).out
    assert "0 caught, 0 crashed, 0 survived, 0 unreached, 2 inconclusive" in printed
    assert "red without the fault too" in printed


@pytest.mark.parametrize("method", ["overlay", "copy"])
def test_it_says_when_an_installed_copy_runs(harness, monkeypatch, method):
    monkeypatch.setenv("TIPC_ISOLATION", method)
    for folder in (Path("project/src/shapes"), Path("site-packages/shapes")):
        folder.mkdir(parents=True)
        (folder / "__init__.py").write_text("def area(a):\n    return a * a\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site-packages").absolute()))
    monkeypatch.chdir("project")
    suite = write_suite({"a": python_step("import shapes; assert shapes.area(3) == 9")})
    refusal = harness("prove", suite, "--source=src", code=2).err
    assert "site-packages/shapes/__init__.py in place of src/shapes/__init__.py" in refusal
    assert "1 crashed" in harness("prove", suite, "--source=../site-packages/shapes").out


def test_it_says_what_share_of_the_code_is_left_after_omit(harness):
    words = small_project("")
    Path("rest.py").write_text("a = 1\nb = 2\nc = 3\n")
    printed = harness(*words, "--source", "lib.py", "rest.py", "--omit", "rest.py").out
    assert "drawn from 1 of 4 statements (25.0%)" in printed


def test_a_trial_finds_what_the_steps_before_it_wrote(harness):
    Path("lib.py").write_bytes(b"# coding: latin-1\nNAME = '\xe9'\ndef unused():\n    return 1\n")
    use = "import lib; lib.unused(); assert lib.NAME == chr(0xe9); open('made')"
    steps = {"a": python_step("open('made', 'x')"), "b": python_step("", needs="a")}
    suite = write_suite(steps | {"c": python_step(use, needs="b")})
    assert "0 crashed, 1 survived" in harness("prove", suite, "--source=lib.py").out
