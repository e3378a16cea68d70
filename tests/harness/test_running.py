import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from support import (
    ROOT,
    fake_gpus,
    python_step,
    read_csv,
    read_json,
    reporting,
    results,
    start,
    statuses,
    wait_for,
    write_suite,
)

from tipc_common.machine import cores

OK, CRASH = python_step("pass"), python_step("raise ValueError('the cause')")
# Leaves a grandchild in a session of its own, whose parent has gone.
ESCAPES = """
if not os.fork():
    os.setsid()
    if not os.fork():
        pathlib.Path("draft").write_text(str(os.getpid())); os.rename("draft", "orphan")
        time.sleep(600)
    os._exit(0)
time.sleep(600)
"""
two_cores = pytest.mark.skipif(cores() < 2, reason="needs two cores")


def orphan_is_gone():
    pid = int(Path("orphan").read_text())
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_crash_fails_the_run_and_skips_only_its_dependants(harness):
    write_suite(
        {
            "a": CRASH,
            "b": {**OK, "needs": "a"},
            "c": OK,
            "d": {"stage": "eval", "run": "no-such-program"},
        }
    )
    printed = harness("run", "suite.yaml", code=1).out
    assert statuses() == {"a": "failed", "b": "skipped", "c": "passed", "d": "failed"}
    assert "exit code 1: ValueError: the cause" in printed
    assert "tipc-harness run suite.yaml --only a" in printed
    header = Path("reports/latest/results.csv").read_text().splitlines()[0]
    assert header == "suite,mode,step,stage,device,check,status,observed,limit,seconds,message"


@pytest.mark.parametrize(
    "step",
    [
        reporting({"acc": float("nan")}),
        reporting({"acc": 1, "samples": 0}),
        reporting({"loss": 1}, checks=[{"metric": {"name": "acc", "at_most": 1}}]),
        python_step("pass", metrics={"acc": r"acc:(\S+)"}),
        python_step("print('acc:1\\nacc:nan')", metrics={"acc": r"acc:(\S+)"}),
        python_step("pass", checks=[{"tensors": {"golden": "none.npz", "atol": 1}}]),
        python_step("(out / 'metrics.json').write_text('{')"),
        python_step("(out / 'curve.csv').write_text('step,loss\\n1,nan,')"),
        python_step("import numpy; numpy.savez(out / 'tensors.npz', x=[numpy.inf])"),
        python_step("pass", modes=["whole_infer"]),
        python_step("pass", requires="no_such_module"),
    ],
    ids=[
        "nan",
        "no samples",
        "no metric",
        "no match",
        "nan in log",
        "no golden",
        "bad json",
        "nan in curve",
        "infinite tensor",
        "no step",
        "all skipped",
    ],
)
def test_a_pass_means_that_something_was_compared(harness, step):
    write_suite({"a": step})
    assert "FAILED" in harness("run", "suite.yaml", code=1).out


def test_absent_gpus_and_extras_skip_visibly_or_fail_on_request(harness, monkeypatch):
    fake_gpus(monkeypatch, 0)
    write_suite(
        {"cpu": OK, "gpu": {**OK, "device": "gpu"}, "extra": {**OK, "requires": "no_such_module"}}
    )
    assert "skipped gpu: no GPU here" in harness("run", "suite.yaml").out
    harness("run", "suite.yaml", "--device=gpu", code=1)
    harness("run", "suite.yaml", "--require-extras", code=1)
    assert statuses() == {"cpu": "passed", "gpu": "skipped", "extra": "failed"}


def test_a_gpu_step_that_ran_on_the_cpu_fails(harness, monkeypatch):
    fake_gpus(monkeypatch, 1)
    write_suite(
        {
            "a": python_step(
                """(out / 'runtime.json').write_text('{"device": "cpu"}')""", device="gpu"
            )
        }
    )
    assert "ran on the CPU" in harness("run", "suite.yaml", code=1).out
    assert read_json("reports/latest/run.json")["environment"]["gpus"] == [
        {"name": "Mock card", "driver": "1.0"}
    ]


@two_cores
def test_independent_steps_run_side_by_side_with_pinned_threads(harness):
    meet = "assert os.environ['OMP_NUM_THREADS'] == '1'; open('{me}', 'w')\n"
    meet += "while not (os.path.exists('a') and os.path.exists('b')): time.sleep(0.01)"
    write_suite({"meet": python_step(meet, matrix={"me": ["a", "b"]}, timeout="60s")})
    harness("run", "suite.yaml")
    assert set(statuses().values()) == {"passed"}


def test_one_gpu_serves_one_step(harness, monkeypatch):
    fake_gpus(monkeypatch, 1)
    alone = "os.mkdir(card := os.environ['CUDA_VISIBLE_DEVICES']); time.sleep(0.2); os.rmdir(card)"
    write_suite({"a": python_step(alone, device="gpu", matrix={"n": [1, 2, 3]})})
    harness("run", "suite.yaml")
    assert list(statuses().values()) == ["passed"] * 3


def test_a_time_limit_ends_the_whole_tree(harness):
    write_suite({"a": python_step(ESCAPES, timeout="3s")})
    assert "timed out after 3 s" in harness("run", "suite.yaml", code=1).out
    assert orphan_is_gone()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_tree_and_still_reports(number):
    write_suite({"a": OK, "b": python_step(ESCAPES), "c": OK})
    run = start("harness", "run", "suite.yaml", "--jobs=1")
    wait_for(Path("orphan").exists)
    run.send_signal(number)
    run.communicate()
    assert (run.returncode, statuses()) == (1, {"a": "passed", "b": "failed", "c": "skipped"})
    assert orphan_is_gone()


def test_a_huge_line_of_output_is_never_held_whole(harness):
    import tracemalloc

    loud = python_step(
        "for _ in range(100): sys.stdout.write('x' * 2**20)\nprint('\\nacc:1')",
        metrics={"acc": r"acc:(\d)"},
    )
    write_suite({"a": OK})
    harness("run", "suite.yaml")  # so that imports are not counted
    write_suite({"a": loud})
    tracemalloc.start()
    harness("run", "suite.yaml")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**20


def test_runs_at_once_get_their_own_folders_and_none_is_overwritten(harness):
    write_suite({"a": OK})
    runs = [start("harness", "run", "suite.yaml") for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert len(list(Path("reports").glob("2*/results.csv"))) == 2
    assert "is not empty" in harness("run", "suite.yaml", "--out", "reports/latest", code=2).err


def test_several_suites_give_one_report(harness):
    harness("run", write_suite({"a": OK}, "one"), write_suite({"a": CRASH}, "two"), code=1)
    rows = read_csv("reports/latest/results.csv")
    assert [(row["suite"], row["status"]) for row in rows] == [("one", "passed"), ("two", "failed")]


def test_fail_fast(harness):
    write_suite({"a": CRASH, "b": OK})
    harness("run", "suite.yaml", "--fail-fast", "--jobs=1", code=1)
    assert statuses() == {"a": "failed", "b": "skipped"}


def flaky_run(harness):
    def noting(name, more="", **keys):
        return python_step(f"open('ran', 'a').write('{name}')\n{more}", **keys)

    Path("input.txt").write_text("1")
    Path("program.py").write_text("")
    first = noting("a")
    first["run"].append("--data=input.txt")
    flaky = noting("b", "(out / 'kept').touch(); assert os.path.exists('mended')")
    write_suite({"a": first, "b": flaky, "c": noting("c", needs="b")})
    harness("run", "suite.yaml", "--out=run", "--jobs=1", code=1)
    Path("mended").touch()


def test_resume_redoes_only_what_did_not_pass(harness):
    flaky_run(harness)
    harness("run", "--resume", "run")
    assert Path("ran").read_text() == "abbc"
    assert set(statuses("run").values()) == {"passed"}
    assert Path("run/steps/suite/b~1/kept").exists()


@pytest.mark.parametrize(
    ("file", "named"),
    [("input.txt", "input.txt"), ("suite.yaml", "suite.yaml"), ("program.py", "code")],
)
def test_resume_refuses_after_a_change(harness, file, named):
    flaky_run(harness)
    Path(file).write_text(Path(file).read_text() + "\n# changed")
    assert named in harness("run", "--resume", "run", code=2).err


def test_resume_refuses_other_packages(harness, monkeypatch):
    flaky_run(harness)
    Path("site/new-1.0.dist-info").mkdir(parents=True)
    Path("site/new-1.0.dist-info/METADATA").write_text("Name: new\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", "site")
    assert "new none -> 1.0" in harness("run", "--resume", "run", code=2).err


def test_a_step_can_go_on_from_its_own_files(harness):
    code = "(out / 'state').touch(); assert sys.argv[1:] == ['again']"
    write_suite({"a": python_step(code, on_resume={"file": "state", "add": "again"})})
    harness("run", "suite.yaml", code=1)
    harness("run", "--resume", "reports/latest")


@pytest.mark.parametrize(
    ("acc", "red"), [(0.895, []), (0.88, ["mean"]), (0.86, ["score-SVT", "mean"])]
)
def test_sets_are_gated_by_name_and_on_their_mean(harness, acc, red):
    for name in ("data/SVT", "data/deep/mine"):
        Path(name).mkdir(parents=True)
        Path(name, "labels.txt").touch()
    known = {"svt": {"published": 0.9}, "ic13": {"published": 0.5}}
    write_suite(
        {"score": reporting({"acc": acc, "samples": 100}, each_set=True)},
        sets={"margin": 0.03, "mean_margin": 0.01, "known": known},
    )
    harness("run", "suite.yaml", "--data", "data", code=int(bool(red)))
    assert [step for (step, _), row in results().items() if row["status"] == "failed"] == red
    assert results()["ic13", "metric acc"]["status"] == "skipped"
    assert [row["dataset"] for row in read_csv("reports/latest/accuracy.csv")] == ["SVT", "mine"]


def test_speed_is_gated_against_a_baseline_with_a_margin(harness):
    step = python_step(
        "(out / 'metrics.json').write_text(json.dumps(dict(fps={fps})))",
        checks=[{"speed": {"margin": 0.2}}],
    )
    write_suite({"a": step}, vars={"fps": 100})
    harness("run", "suite.yaml")
    assert results()["a", "speed"]["status"] == "skipped"
    harness("run", "suite.yaml", "--baseline=reports/latest", "--set=fps=85")
    harness("run", "suite.yaml", "--baseline=reports/latest", "--set=fps=60", code=1)


def test_the_manual_s_example(harness):
    shutil.copytree(ROOT / "examples/own_model", "example")
    harness("run", "example/suite.yaml")
    Path("example/fit.py").write_text(
        Path("example/fit.py").read_text().replace("3 * x", "3.001 * x")
    )
    assert "eval: outputs" in harness("run", "example/suite.yaml", code=1).out


def test_a_closed_pipe_does_not_cost_the_report():
    write_suite({"a": OK, "b": OK})
    run = start("harness", "run", "suite.yaml")
    run.stdout.close()
    assert (run.wait(), statuses()) == (0, {"a": "passed", "b": "passed"})


def test_python_names_the_interpreter_for_steps_and_their_modules(harness, monkeypatch):
    Path("bin").mkdir()
    Path("bin/only_there.py").touch()
    Path("bin/python3.9").write_text(f'#!/bin/sh\nPYTHONPATH=bin exec {sys.executable} "$@"\n')
    Path("bin/python3.9").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    write_suite({"a": python_step("import only_there", requires="only_there")})
    harness("run", "suite.yaml", "--python", "python3.9")


def test_a_skipped_twin_does_not_switch_the_mean_off(harness):
    Path("data/svt").mkdir(parents=True)
    Path("data/svt/labels.txt").touch()
    step = reporting({"acc": 0.1}, each_set=True, matrix={"device": ["cpu", "gpu"]})
    write_suite({"score": step}, sets={"mean_margin": 0.01, "known": {"svt": {"published": 0.9}}})
    assert "below 0.89" in harness("run", "suite.yaml", "--data=data", "--device=cpu", code=1).out


def test_a_baseline_that_compares_nothing_fails(harness):
    harness("run", write_suite({"a": OK}, "other"), "--out=other")
    write_suite({"a": reporting({"acc": 0.1})})
    assert (
        "nothing could be compared" in harness("run", "suite.yaml", "--baseline=other", code=1).out
    )
