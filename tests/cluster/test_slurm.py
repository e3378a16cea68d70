"""Against the real cluster of `with-cluster`: two nodes, each with two CPUs and two mock GPUs."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from support import (
    python_step,
    read_json,
    red,
    reporting,
    results,
    start,
    statuses,
    wait_for,
    write_suite,
)

from rscan.model.checkpoint import load_checkpoint

pytestmark = pytest.mark.skipif(
    "IN_CLUSTER_NAMESPACE" not in os.environ, reason="needs the cluster; run `nox -s slurm`"
)
SLURM = "--executor=slurm"
COUNTED = "open('{name}.starts', 'a').write('x')\n"
HELD = COUNTED + "while not os.path.exists('{name}.go'): time.sleep(0.05)\n"


def slurm(*words):
    return subprocess.check_output(words, text=True).split()


def active_jobs():
    return slurm("squeue", "--noheader", "--format=%i")


def records(run="reports/latest"):
    return {step["name"]: step for step in read_json(Path(run, "run.json"))["steps"]}


def held(name, then="", **keys):
    return python_step(HELD.format(name=name) + then, **keys)


def has_started(*names):
    wait_for(lambda: all(Path(f"{name}.starts").exists() for name in names))


@pytest.fixture(autouse=True)
def no_job_is_left():
    yield
    left = active_jobs()
    subprocess.run(["scancel", "--me"], check=True)
    assert left == []


def test_the_lite_suite_is_green_with_steps_on_both_nodes(harness):
    harness("run", "lite", SLURM, "--require-extras")
    ran = [step for step in records().values() if step["argv"]]
    assert {step["node"] for step in ran} == {"n1", "n2"}
    assert all(step["machine"]["cpu"] and step["job"] for step in ran)
    assert results()["eval", "logits"]["node"] in ("n1", "n2")


def test_rows_are_those_of_a_local_run(harness):
    steps = {
        "good": reporting({"acc": 0.9}, checks=[{"metric": {"name": "acc", "at_least": 0.95}}]),
        "crash": python_step("print('before'); raise ValueError('no such layer')"),
        "follower": python_step("", needs="crash"),
        "killed": python_step("os.kill(os.getpid(), 9)"),
        "slow": python_step("time.sleep(60)", timeout="1s"),
    }
    write_suite(steps)
    harness("run", "suite.yaml", "--out=here", code=1)
    harness("run", "suite.yaml", "--out=there", SLURM, code=1)
    here, there = (
        {key: (row["status"], row["observed"], row["message"]) for key, row in results(run).items()}
        for run in ("here", "there")
    )
    assert here == there
    assert "no such layer" in there["crash", "exit"][2]
    logs = [Path(run, "logs/suite/crash.log").read_text() for run in ("here", "there")]
    assert logs[0] == logs[1]


def test_a_step_s_size_becomes_the_job_s_request(harness):
    show = "os.system('scontrol show job $SLURM_JOB_ID'); print('cards', os.environ['CUDA_VISIBLE_DEVICES'], os.environ['OMP_NUM_THREADS'])"  # noqa: E501
    steps = {
        "a": python_step(show, threads=2, memory="1.5G", timeout="10m", device="gpu"),
        "wide": python_step("", nodes=3),
    }
    harness("run", write_suite(steps), SLURM, "--partition=test", "--account=ocr")
    log = Path("reports/latest/logs/suite/a.log").read_text()
    for request in ("NumCPUs=2", "MinMemoryNode=1.50G", "TimeLimit=00:15:00", "Account=ocr"):
        assert request in log
    assert "cards 0 2" in log
    assert "needs 3 nodes" in results()["wide", "exit"]["message"]


def test_wrong_requests_are_named(harness):
    write_suite({"a": python_step("", memory="1T")})
    assert (
        "no partition tset" in harness("run", "suite.yaml", SLURM, "--partition=tset", code=2).err
    )
    assert not Path("reports").exists()
    assert "Memory specification" in harness("run", "suite.yaml", SLURM, code=1).out


def test_time_in_the_queue_is_not_charged(harness):
    slurm("sbatch", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=sleep 5")
    harness("run", write_suite({"a": python_step("", timeout="3s")}), SLURM)
    run = read_json("reports/latest/run.json")
    assert run["steps"][0]["seconds"] < 3 < run["seconds"]


def test_ctrl_c_cancels_running_and_queued_jobs():
    write_suite({name: held(name, threads=2) for name in "abc"})
    run = start("harness", "run", "suite.yaml", SLURM, start_new_session=True)
    has_started("a", "b")
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(60) == 1
    assert active_jobs() == []
    assert {red()[name, "exit"] for name in "abc"} == {"interrupted"}


def test_each_way_to_lose_a_job_is_a_failed_row_with_its_cause():
    saves = "import signal; signal.signal(15, lambda *_: sys.exit(0))\n"
    parent = "open('killed.pid', 'w').write(str(os.getppid()))\n"
    steps = {
        "lost": held("lost", threads=2),
        "cancelled": python_step(saves + HELD.format(name="cancelled")),
        "killed": python_step(parent + HELD.format(name="killed")),
    }
    run = start("harness", "run", write_suite(steps), SLURM)
    has_started(*steps)
    listed = (job.split(",") for job in slurm("squeue", "--noheader", "--format=%j,%i,%N"))
    jobs = {name.partition("@")[0]: (job, node) for name, job, node in listed}
    slurm("scancel", jobs["cancelled"][0])
    os.kill(int(Path("killed.pid").read_text()), signal.SIGKILL)
    node = f"NodeName={jobs['lost'][1]}"
    slurm("scontrol", "update", node, "State=DOWN", "Reason=test")
    try:
        assert run.wait(120) == 1
    finally:
        slurm("scontrol", "update", node, "State=RESUME")
        wait_for(lambda: slurm("sinfo", "--noheader", "--format=%D,%t") == ["2,idle"])
    assert "was cancelled" in red()["cancelled", "exit"]
    assert "killed by signal 9" in red()["killed", "exit"]
    assert f"on {jobs['lost'][1]} was lost with its node" in red()["lost", "exit"]


def test_after_a_kill_resume_neither_loses_nor_doubles_a_job(harness):
    steps = {
        "meanwhile": held("meanwhile", threads=2),
        "running": held("running", threads=2),
        "queued": held("queued", "assert os.path.exists('mended')", threads=2),
        "later": python_step(COUNTED.format(name="later"), needs=["meanwhile", "running"]),
    }
    run = start("harness", "run", write_suite(steps), SLURM, "--out=run")
    has_started("meanwhile", "running")
    wait_for(lambda: len(active_jobs()) == 3)
    run.kill()
    run.wait()
    Path("meanwhile.go").touch()
    has_started("queued")
    resumed = start("harness", "run", "--resume=run")
    resumed.stdout.readline()
    Path("running.go").touch()
    Path("queued.go").touch()
    assert resumed.wait(60) == 1
    assert list(statuses("run").values()) == ["passed", "passed", "failed", "passed"]
    assert [Path(f"{name}.starts").read_text() for name in steps] == ["x"] * 4

    Path("mended").touch()
    harness("run", "--resume=run")
    assert [Path(f"{name}.starts").read_text() for name in steps] == ["x", "x", "xx", "x"]


def test_a_folder_that_the_nodes_cannot_see_is_named():
    write_suite({"a": python_step("")})
    Path("private").mkdir()
    script = 'mount -t tmpfs none private && "$0" -m harness run suite.yaml "$1" --out private/run'
    command = ["unshare", "--mount", "sh", "-c", script, sys.executable, SLURM]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"cannot see the run's folder, {Path('private/run').resolve()}" in done.stdout


def test_two_nodes_give_the_weights_of_one(harness, digits):
    train = {"stage": "train", "ranks": 2, "timeout": "3m"}
    train["run"] = f"rscan train -c {digits} -o Global.use_gpu=False Global.save_model_dir={{out}}"
    harness("run", write_suite({"two": {**train, "nodes": 2}, "one": train}), SLURM)
    assert records()["two"]["node"] == "n[1-2]"
    assert records()["two"]["runtime"]["ranks"] == 2
    one, two = (load_checkpoint(f"reports/latest/steps/suite/{n}/latest") for n in ("one", "two"))
    np.testing.assert_equal(one.weights, two.weights)


@pytest.mark.parametrize("way", ["overlay", "copy"])
def test_a_watched_step_is_isolated_and_its_follower_finds_its_files(harness, monkeypatch, way):
    if way == "copy":
        monkeypatch.setenv("TIPC_ISOLATION", way)
    for name in ("best.txt", "old.txt"):
        Path(name).write_text("mine")
    Path("train.py").write_text(
        "import os, paddle\n"
        "paddle.nn.Linear(2, 2)(paddle.ones([1, 2]))\n"
        "open('best.txt', 'w').write('trained')\n"
        "os.remove('old.txt')\n"
    )
    finds = "assert open('best.txt').read() == 'trained' and not os.path.exists('old.txt')"
    steps = {
        "train": {"run": "python train.py", "watch": True},
        "export": python_step(finds, needs="train"),
    }
    harness("run", write_suite(steps), SLURM, code=1)  # for want of a golden
    assert statuses() == {"train": "passed", "export": "passed"}
    assert Path("best.txt").read_text() == Path("old.txt").read_text() == "mine"


def test_a_crash_on_the_second_node_is_red(harness):
    Path("rank.py").write_text(
        "import os, time\nassert os.environ['PADDLE_TRAINER_ID'] == '0', 'bad disk'\ntime.sleep(99)"
    )
    harness("run", write_suite({"a": {"run": "python rank.py", "nodes": 2}}), SLURM, code=1)
    assert records()["a"]["seconds"] < 99
    assert "bad disk" in Path("reports/latest/logs/suite/a.log").read_text()


@contextmanager
def wrapped(program, lines):
    """The real program, behind these lines of shell, in which it is $real."""
    script = Path("bin", program).absolute()
    script.parent.mkdir(exist_ok=True)
    script.write_text(f'#!/bin/sh\nreal={shutil.which(program)}\n{lines}\nexec $real "$@"\n')
    script.chmod(0o755)
    with patch.dict(os.environ, PATH=f"{script.parent}:{os.environ['PATH']}"):
        yield


@pytest.mark.parametrize("taken", ["true", '$real "$@"'])
def test_a_submission_without_an_answer_runs_once(harness, taken):
    once = f"mkdir once 2>/dev/null && {{ {taken}; echo Socket timed out >&2; exit 1; }}"
    with wrapped("sbatch", once):
        harness("run", write_suite({"a": python_step(COUNTED.format(name="a"))}), SLURM)
    assert Path("a.starts").read_text() == "x"


def test_an_unreadable_squeue_leaves_no_job_running(harness):
    write_suite({"a": held("a", threads=2, matrix={"n": [1, 2, 3], "m": [1]})})
    with wrapped("squeue", '[ -e a.starts ] && { $real "$@" | tr "|" " "; exit; }'):
        assert "cannot read this line" in harness("run", "suite.yaml", SLURM, code=1).err
    wait_for(lambda: active_jobs() == [])
    assert Path("a.starts").read_text() in ("x", "xx")


def test_a_partition_s_limits_size_a_job_or_end_its_wait(harness):
    limits = "MaxNodes=1", "MaxCPUsPerNode=1", "MaxTime=10"
    slurm("scontrol", "create", "PartitionName=small", "Nodes=n1,n2", *limits)
    steps = {"all": python_step("", threads="all"), "wide": python_step("", nodes=2)}
    try:
        harness("run", write_suite(steps), SLURM, "--partition=small", code=1)
    finally:
        slurm("scontrol", "delete", "PartitionName=small")
    assert (statuses()["all"], records()["all"]["threads"]) == ("passed", 1)
    assert "would never start" in red()["wide", "exit"]


def test_a_step_starts_its_own_ranks_as_it_would_anywhere(harness):
    alone = "assert 'SLURM_JOB_ID' in os.environ and 'SLURM_NTASKS' not in os.environ"
    harness("run", write_suite({"a": python_step(alone), "b": {"run": "srun true"}}), SLURM)


def test_a_resume_that_fails_revives_no_old_job(harness):
    write_suite({"a": python_step("(out / 'model').write_text('whole')")})
    harness("run", "suite.yaml", SLURM, "--out=run")
    Path("run/steps/suite/a/model").write_text("damaged")
    with wrapped("squeue", "exit 1"):
        harness("run", "--resume=run", code=1)
    harness("run", "--resume=run")
    assert Path("run/steps/suite/a/model").read_text() == "whole"


def test_no_secret_stays_after_a_kill_and_a_resume(harness):
    steps = {
        "first": python_step("(out / 'f').touch()"),
        "leaks": python_step("print('{token}')\n" + HELD.format(name="leaks"), needs="first"),
        "named": {"run": ["{token}"]},
    }
    secret = "--set=token=hunter2hunter2"
    run = start("harness", "run", write_suite(steps, vars={"token": "x"}), SLURM, secret)
    has_started("leaks")
    run.kill()
    run.wait()
    for ticket in Path("reports/latest/jobs").glob("*.ticket"):
        if "leaks" in ticket.read_text():
            ticket.unlink()
    Path("leaks.go").touch()
    harness("run", "--resume=reports/latest", secret, code=1)
    assert Path("reports/latest/logs/suite/leaks.log~1").read_text() == "<token>\n"
    files = (path for path in Path("reports").rglob("*") if path.is_file())
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []


def test_the_scheduler_is_asked_in_bulk(harness):
    with wrapped("squeue", 'echo "$@" >> calls'):
        harness("run", write_suite({"a": {"run": "true", "matrix": {"n": [*range(8)]}}}), SLURM)
    calls = Path("calls").read_text().splitlines()
    assert len(set(calls)) == 1  # none names a job
    assert len(calls) <= read_json("reports/latest/run.json")["seconds"] * 2 + 3


def test_a_running_job_s_log_holds_no_secret_and_prune_spares_its_run(harness, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "FAKE-token")
    code = "(out / 'weights').touch(); print(os.environ['HF_TOKEN'])\n" + HELD.format(name="a")
    run = start("harness", "run", write_suite({"a": python_step(code)}), SLURM)
    has_started("a")
    run.kill()
    run.communicate()
    log = Path("reports/latest/logs/suite/a.log")
    wait_for(log.read_text)
    assert log.read_text() == "<HF_TOKEN>\n"
    assert "left 1 that are in use" in harness("prune", "reports").out
    Path("a.go").touch()
    harness("run", "--resume=reports/latest")
    assert Path("reports/latest/steps/suite/a/weights").exists()


def test_a_job_that_hangs_is_told_of_and_runs_again(harness):
    code = COUNTED.format(name="a") + "if open('a.starts').read() == 'x': time.sleep(99)"
    write_suite({"a": python_step(code, idle_warning="0.3s", idle_timeout="1s", retries=1)})
    assert "a has been quiet and idle" in harness("run", "suite.yaml", SLURM).out
    (failed,) = records()["a"]["failed_attempts"]
    assert "Stuck at: <string>:3" in failed["message"]
    assert records()["a"]["flaky"]
    assert len(list(Path("reports/latest/jobs").glob("*.ticket"))) == 1
