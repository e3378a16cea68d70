import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import LITE, python_step, read_json, results, start, wait_for, write_suite

LIBRARY = Path("site-packages/slow.py")
SLOW = """import multiprocessing, os, sys
sys.path.insert(0, "/first")
open('imports', 'a').write('x')
print('loaded')
VALUE, MODE = 1, os.getenv('MODE')"""
PROGRAM = """import slow
import atexit, os, signal, sys
print(sys.argv, sys.path, __name__, os.getcwd(), sys.stdin.read(), os.getsid(0) == os.getpid())
print(sorted(os.listdir('/proc/self/fd')), signal.getsignal(signal.SIGCHLD), slow.VALUE)
print(sys.modules['__mp_main__'] is sys.modules[__name__])
atexit.register(print, 'at exit')
slow.VALUE += 1
"""
ENDINGS = ["", "sys.exit(3)", "sys.exit('why')", "1 / 0", "os.abort()", "raise KeyboardInterrupt"]


@pytest.fixture(autouse=True)
def slow_library(monkeypatch):
    LIBRARY.parent.mkdir()
    LIBRARY.write_text(SLOW)
    monkeypatch.setenv("PYTHONPATH", str(LIBRARY.parent.absolute()))


def log(step, run="reports/latest"):
    return Path(run, f"logs/suite/{step}.log").read_text()


def test_exit_codes_and_logs_are_those_of_a_cold_start(harness):
    steps = {}
    for number, ending in enumerate(ENDINGS):
        Path(f"program{number}.py").write_text(PROGRAM + ending)
        steps[f"script{number}"] = {"run": f"python program{number}.py a 'b c'"}
        steps[f"module{number}"] = {"run": f"python -m program{number} -x"}
        steps[f"code{number}"] = {"run": ["python", "-c", PROGRAM + ending, "a"]}
    harness("run", write_suite(steps, preload="slow"), "--out=warm", code=1)
    assert Path("imports").read_text() == "x"
    harness("run", write_suite(steps), "--out=cold", code=1)
    for name in steps:
        assert log(name, "warm") == log(name, "cold")
        assert results("warm")[name, "exit"]["message"] == results("cold")[name, "exit"]["message"]


def test_each_environment_and_each_edit_is_seen(harness):
    show = "import slow; print(slow.VALUE, slow.MODE)"
    Path("other").mkdir()
    Path("other/slow.py").write_text("VALUE, MODE = 7, 'shadowed'")
    Path("other/main.py").write_text(show)
    steps = {
        "mode": python_step(show, matrix={"m": ["a", "b"]}, env={"MODE": "{m}"}),
        "shadowed": {"run": "python other/main.py"},
        "edit": python_step(
            "open('site-packages/slow.py', 'a').write('; VALUE = 22')", needs=["mode", "shadowed"]
        ),
        "after": python_step(show, needs="edit"),
    }
    harness("run", write_suite(steps, preload="slow"))
    last = [log(name).splitlines()[-1] for name in ("mode-a", "mode-b", "shadowed", "after")]
    assert last == ["1 a", "1 b", "7 shadowed", "22 None"]


def test_a_project_s_own_module_is_imported_by_each_step(harness):
    Path("own.py").write_text("import os, random; random.seed(0); OUT = os.environ['TIPC_RESULTS']")
    LIBRARY.write_text("try: import own\nexcept ImportError: own = None")
    show = "from slow import own; assert own.OUT == str(out); print(own.random.random())"
    harness("run", write_suite({name: python_step(show) for name in "ab"}, preload="slow"))
    assert log("a") == log("b") == "0.8444218515250481\n"


def test_a_daemon_ends_with_its_warm_step(harness):
    daemon = """
if not os.fork():
    os.setsid()
    if pid := os.fork(): open('pid', 'w').write(str(pid))
    else: time.sleep(99)
    os._exit(0)
os.wait()"""
    harness("run", write_suite({"a": python_step(daemon)}, preload="slow"))
    pid = int(Path("pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_unseeded_steps_draw_their_own_numbers(harness):
    draw = "import numpy.random, random; print(numpy.random.random(), random.random())"
    harness("run", write_suite({n: python_step(draw) for n in "ab"}, preload="numpy.random"))
    assert set(log("a").split()).isdisjoint(log("b").split())


def test_forks_do_not_hide_a_dependence_on_the_hash_seed(harness, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    write = "(out / 'f').write_text(str(hash('a')))"
    same = [{"identical": {"step": "a", "files": ["f"]}}]
    steps = {"a": python_step(write), "b": python_step(write, checks=same)}
    assert "f differ" in harness("run", write_suite(steps, preload="slow"), code=1).out


@pytest.mark.parametrize(
    ("source", "message"), [("raise ValueError('broken')", "broken"), ("while 1: 0", "timed out")]
)
def test_an_import_that_fails_or_hangs_is_the_step_s_failure(harness, source, message):
    LIBRARY.write_text(source)
    write_suite({"a": python_step("import slow", timeout="1s")}, preload="slow")
    assert message in harness("run", "suite.yaml", code=1).out


def test_a_module_that_starts_a_thread_makes_the_start_cold(harness):
    LIBRARY.write_text("import _thread, time; _thread.start_new_thread(time.sleep, (9,))")
    count = "import slow; assert len(os.listdir('/proc/self/task')) == 2"
    harness("run", write_suite({"a": python_step(count)}, preload="slow"))


def test_a_warm_step_does_not_outlive_a_killed_harness():
    stay = "open('pid~', 'w').write(str(os.getpid())); os.rename('pid~', 'pid'); time.sleep(99)"
    run = start("harness", "run", write_suite({"a": python_step(stay)}, preload="slow"))
    wait_for(Path("pid").exists)
    step = psutil.Process(int(Path("pid").read_text()))
    family = [step, *step.parents()[:2]]
    os.kill(run.pid, signal.SIGKILL)
    wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 30)


def test_rscan_gives_the_same_bits(harness):
    train = ["rscan", "train", *map(str, LITE), "Global.save_model_dir={out}", "Global.max_steps=2"]
    steps = {"warm": {"run": train, "preload": "rscan.preload"}, "cold": {"run": train}}
    harness("run", write_suite(steps))
    warm, cold = (Path("reports/latest/steps/suite", name) for name in steps)
    np.testing.assert_equal(*(dict(np.load(folder / "tensors.npz")) for folder in (warm, cold)))
    assert read_json(warm / "runtime.json") == read_json(cold / "runtime.json")
