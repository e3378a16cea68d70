"""A step that hangs is told of early, and one that only waits is left alone."""

import os
from pathlib import Path

import pytest
from support import fake_gpus, files_holding, python_step, read_json, red, write_suite

from harness.record.log_errors import LogEnd

QUICK = {"idle_warning": "0.3s", "timeout": "60s"}
LOADER = """
import queue, threading, traceback
batches = queue.Queue()
def load():
    for n in range(50):
        try:
            open(f"word_{n}.jpg")
        except OSError:
            print(f"[10:00:{n}] ERROR: When parsing line {n}:", traceback.format_exc())
    raise RecursionError("too deep")
def train():
    batches.get()
threading.Thread(target=load).start()
train()
"""
# It goes on once the harness has told that it is idle. A signal would cut the C call short.
PATIENT = """
import ctypes, glob, os, threading
threading.Thread(target=lambda: 1 / 0).start()
def wait():
    while not os.path.exists("told"):
        assert ctypes.CDLL(None).usleep(200_000) == 0
wait()
"""


def script(source, **keys):
    Path("job.py").write_text(source)
    return {"run": "python job.py", **QUICK, **keys}


def warnings():
    return [w for step in read_json("reports/latest/run.json")["steps"] for w in step["warnings"]]


@pytest.mark.parametrize("keys", [{}, {"watch": True, "preload": "json"}])
def test_a_wait_for_a_dead_loader_is_told_and_then_ended(harness, keys):
    write_suite({"train": script(LOADER, **keys)})
    live, _, summary = harness("run", "suite.yaml", code=1).out.partition("[1/1]")
    assert "train has been quiet and idle" in live
    assert "waits for a thread or worker that has died" in summary
    page = Path("reports/latest/report.html").read_text()
    for told in (live, summary, red()["train", "exit"], page):
        assert "50 times: FileNotFoundError" in told
        assert "job.py:12 in train, from job.py:14" in told
        assert "warm_parent" not in told
        assert "<string>" not in told


def test_a_program_that_waits_is_told_of_and_not_disturbed(harness, monkeypatch):
    from harness.execute.local.idleness import IdleWatch

    def is_hopeless(watch, ask=IdleWatch._is_hopeless):
        answer = ask(watch)
        if not answer:
            Path("told").touch()
        return answer

    monkeypatch.setattr(IdleWatch, "_is_hopeless", is_hopeless)
    write_suite({"wait": script(PATIENT)})
    assert "wait has been quiet and idle" in harness("run", "suite.yaml").out
    assert any("idle" in warning and "job.py:6 in wait" in warning for warning in warnings())


def test_idle_timeout_ends_a_deadlock_and_names_each_process(harness, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "sesame-sesame-sesame")
    source = """
import multiprocessing, os
lock = multiprocessing.Lock()
def work():
    lock.acquire()
lock.acquire()
print("with", os.environ["API_TOKEN"])
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
"""
    write_suite({"a": script(source, idle_timeout="1s", env={"RANK": "3"})})
    harness("run", "suite.yaml", code=1)
    message = red()["a", "exit"]
    assert "by its idle_timeout" in message
    assert message.index("rank 3: job.py:10") < message.index(
        "a worker of rank 3: job.py:5 in work"
    )
    assert not files_holding("sesame-sesame", "reports")


def test_a_busy_child_is_work_and_a_timeout_tells_the_repeated_error(harness):
    source = """
import time
def retry():
    for n in range(20):
        print(f"cannot open shard {n}")
    while True:
        pass
retry()
"""
    step = script(source, idle_warning="1s", idle_timeout="1s", timeout="2s")
    write_suite({"a": step | {"run": ["sh", "-c", "python job.py; true"]}})
    assert "quiet and idle" not in harness("run", "suite.yaml", code=1).out
    message = red()["a", "exit"]
    assert message.startswith("timed out after 2 s. Error: 20 times: cannot open shard 0")
    assert "in retry, from job.py:8" in message


@pytest.mark.parametrize(("load", "code"), [("97", 0), ("[N/A]", 0), ("0", 1)])
def test_a_step_that_waits_for_a_busy_card_is_at_work(harness, monkeypatch, load, code):
    fake_gpus(monkeypatch, 1)
    tool = Path("bin/nvidia-smi")
    answer = f"case $1 in *utilization*) echo '{load}'; exit;; esac\necho"
    tool.write_text(tool.read_text().replace("echo", answer, 1))
    seconds = 60 if code else 0.8
    write_suite({"a": {"run": f"sleep {seconds}", "device": "gpu", "idle_timeout": "0.3s"}})
    out = harness("run", "suite.yaml", code=code).out
    assert ("sleep 60, which is not Python" in out) == bool(code)


def test_the_hook_that_names_a_reader_changes_nothing_for_the_program(harness, monkeypatch):
    Path("scope").write_text("1\n")
    monkeypatch.setattr("harness.execute.local.stacks.YAMA", Path("scope"))
    code = f"assert os.environ['TIPC_STACK_READER'] == '{os.getpid()}'; os.fork() and os.wait()"
    write_suite({"a": python_step(code)})
    harness("run", "suite.yaml")
    assert Path("reports/latest/logs/suite/a.log").read_text() == ""


def test_one_error_is_not_a_repeated_one():
    Path("log").write_text("loss 1\nloss 1\nValueError: a\nKeyError: 'b'\n")
    assert LogEnd(Path("log")).most_repeated_error() == ""
