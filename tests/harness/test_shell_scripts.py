import sys
from pathlib import Path

import pytest
from support import files_holding, read_csv, write_suite

MODEL = """
import os, sys, numpy as np, onnxruntime
from onnx import TensorProto, helper
port = lambda name: helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 4])
kind = "Tanh" if os.environ.get("BAD") == sys.argv[1] else "Sigmoid"
graph = helper.make_graph([helper.make_node(kind, ["x"], ["y"])], "g", [port("x")], [port("y")])
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
x = np.arange(8, dtype="f").reshape(2, 4)
onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
"""


def script(*lines, **watch):
    Path("driver.sh").write_text("\n".join([*lines, "echo Run successfully\n"]))
    rules_only = {"checks": [{"rules": {}}]}
    write_suite({"all": {"run": "bash driver.sh", **({"watch": watch} if watch else rules_only)}})


def programs():
    rows = read_csv("reports/latest/results.csv")
    return {row["check"]: row for row in rows if row["check"].startswith("program")}


def test_each_way_to_fail_is_red_though_the_script_ignores_it(harness):
    endings = {
        "raises": ("raise ValueError('cannot save')", "ValueError: cannot save (raises.py:2)"),
        "exits": ("raise SystemExit(3)", "exit code 3"),
        "says": ("sys.exit('no weights')", "exit code 1: no weights"),
        "quits": ("os._exit(4)", "exit code 4"),
        "faults": ("os.kill(os.getpid(), 11)", "killed, or crashed"),
        "killed": ("os.kill(os.getpid(), 9)", "killed, or crashed"),
        "hides": (
            "import traceback\ntry: [][1]\nexcept IndexError as e: traceback.print_exc(); print(e)",
            "it exited 0 after IndexError",
        ),
        "becomes": ("os.execv(sys.executable, ['python', 'raises.py'])", "cannot save"),
        "typo": ("def", "SyntaxError"),
        "pool": (
            "import multiprocessing as m; m.get_context('fork').Pool(1).terminate(); os.abort()",
            "killed, or crashed",
        ),
    }
    for name, (code, _) in endings.items():
        Path(f"{name}.py").write_text(f"import os, sys\n{code}\n")
    script(*(f"{sys.executable} {name}.py > {name}.log 2>&1" for name in [*endings, "absent"]))
    shown = harness("run", "suite.yaml", code=1).out
    assert "it exited 0, but program 1: raises.py failed" in shown
    rows = list(programs().values())
    assert [row["status"] for row in rows] == ["failed"] * (len(endings) + 1)
    for row, (_, cause) in zip(rows, endings.values(), strict=False):
        assert cause in row["message"]


def test_what_a_script_means_to_happen_stays_green(harness):
    Path("caught.py").write_text("import sys\ntry: sys.exit(2)\nexcept SystemExit: pass\n")
    Path("asks.py").write_text(
        "import subprocess, sys\nsubprocess.run([sys.executable, 'no.py'])\n"
    )
    Path("forks.py").write_text("import os, sys\nif not os.fork(): sys.exit(5)\nos.wait()\n")
    Path("serves.py").write_text("import time\nopen('up', 'w').close()\ntime.sleep(60)\n")
    Path("has_gpu.py").write_text("raise SystemExit(1)\n")
    Path("many.py").write_text("while True: print(1)")
    python = sys.executable
    script(
        f"{python} -c 'import no_such_module' || echo without it",
        *(f"{python} {name}.py" for name in ("caught", "asks", "forks", "has_gpu")),
        f"{python} serves.py & until [ -e up ]; do sleep 0.05; done; kill $!; wait",
        f"{python} many.py 2> /dev/null | head -1",
        may_fail=["has_*.py"],
    )
    harness("run", "suite.yaml", code=1)  # it has no golden
    assert [row["status"] for row in programs().values()] == ["passed"] * 6
    assert "may_fail allows" in programs()["program 4: has_gpu.py"]["message"]
    assert read_csv("reports/latest/results.csv")[0]["status"] == "passed"


def test_a_program_s_secrets_stay_out_of_the_run(harness, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2hunter2")
    Path("p.py").write_text("import sys\nraise ValueError(sys.argv[1])\n")
    script(f"{sys.executable} p.py $API_TOKEN --key=$API_TOKEN --batch=6 2> /dev/null")
    harness("run", "suite.yaml", code=1)
    assert "--key=... --batch=6" in programs()["program 1: p.py"]["message"]
    assert not files_holding("hunter2hunter2", "reports")


def test_each_program_is_held_to_the_golden_on_its_own(harness, monkeypatch):
    pytest.importorskip("onnxruntime")
    Path("m.py").write_text(MODEL)
    Path("post.py").write_text("")
    script(*(f"{sys.executable} m.py {name}" for name in "ab"), "python post.py", ignore=[])
    harness("golden", "update", "suite.yaml")
    assert "saw 1 call" in programs()["program 2: m.py"]["message"]
    monkeypatch.setenv("BAD", "b")
    harness("run", "suite.yaml", code=1)
    first, second, _ = programs().values()
    assert (first["status"], second["status"]) == ("passed", "failed")
    assert "diverges at call 1" in second["message"]
    assert "fails gates of its own" not in harness("golden", "diff", "reports/latest", code=1).out
    monkeypatch.delenv("BAD")
    script(*(f"{sys.executable} m.py {name}" for name in "ab"), ignore=[])
    assert "post.py ran to its end more often" in harness("run", "suite.yaml", code=1).out
    harness("golden", "update", "reports/latest")
    harness("run", "suite.yaml")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["export PYTHONPATH=$PWD", "python bad.py 2> /dev/null"], "bad.py failed: ZeroDiv"),
        (["python - 2> /dev/null < bad.py"], "python - failed: ZeroDiv"),
        (["python ok.py", "./infer || echo Run failed with command - m - ./infer"], "m - ./infer"),
    ],
)
def test_other_ways_in_which_a_script_hides_a_failure(harness, lines, cause):
    Path("bad.py").write_text("1 / 0")
    Path("ok.py").write_text("")
    script(*lines)
    assert cause in harness("run", "suite.yaml", code=1).out
