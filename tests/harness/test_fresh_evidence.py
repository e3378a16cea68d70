"""What is judged, or handed to a later step, was written by this attempt of this run."""

import os
from pathlib import Path

import psutil
import pytest
from support import (
    ROOT,
    leave,
    leaving,
    python_step,
    read_json,
    red,
    start,
    statuses,
    wait_for,
    write_suite,
)

FLOOR = {"metric": {"name": "acc", "at_least": 0.9}}
FLAKY = python_step("assert os.environ.get('MENDED')")
# Trains and exports by writing a file, unless LAZY names the stage; the other stages read it.
CLASSIC = """
import os, pathlib, sys
stage, options = sys.argv[1], dict(word.split("=") for word in sys.argv[2:])
if stage == os.environ.get("CRASH"):
    sys.exit(1)
if stage == "eval":
    open(options["Global.pretrained_model"])
for key, name in (("save_model_dir", "latest"), ("save_inference_dir", "inference.json")):
    if f"Global.{key}" in options and stage != os.environ.get("LAZY"):
        os.makedirs(options[f"Global.{key}"], exist_ok=True)
        pathlib.Path(options[f"Global.{key}"], name).write_text(str(os.getpid()))
"""


def classic(harness, *options, code=0):
    Path("s.py").write_text(CLASSIC)
    scripts = {"norm_train": "train", "eval": "eval", "norm_export": "export", "inference": "infer"}
    sets = [f"--set={key}=s.py {stage}" for key, stage in scripts.items()]
    sets += ["--set=infer_export=s.py export", "--set=infer_model=model"]
    config = ROOT / "test_configs/robustscanner/train_infer_python.txt"
    return harness("run", config, "--on-cpu", *sets, *options, code=code), sets


def test_a_classic_training_cannot_pass_on_the_last_run_s_checkpoint(harness, monkeypatch):
    classic(harness)
    monkeypatch.setenv("LAZY", "train")
    classic(harness, code=1)
    assert list(statuses().values())[:2] == ["passed", "failed"]
    assert list(Path("test_tipc/output").glob("*/*/*~1/latest"))


def test_a_classic_export_cannot_pass_on_the_last_run_s_model(harness, monkeypatch):
    classic(harness, "--mode=whole_infer")
    monkeypatch.setenv("LAZY", "export")
    assert "it wrote nothing" in classic(harness, "--mode=whole_infer", code=1)[0].out


def test_resume_trains_again_if_another_run_replaced_the_checkpoint(harness, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CRASH", "infer")
        sets = classic(harness, "--out=first", code=1)[1]
    classic(harness)
    assert "runs again" in harness("run", "--resume=first", *sets).out


def test_a_continued_step_is_not_judged_by_its_last_attempt_s_files(harness):
    code = """
if not sys.argv[1:]:
    (out / 'metrics.json').write_text('{"acc": 1}'); (out / 'state').touch(); sys.exit(1)
"""
    step = python_step(code, on_resume={"file": "state", "add": "again"}, checks=[FLOOR])
    harness("run", write_suite({"a": step}), "--out=run", code=1)
    harness("run", "--resume=run", code=1)
    assert list(red("run")) == [("a", "metric acc")]


def test_a_link_to_an_old_file_is_no_result(harness):
    leave("old", {"acc": 1})
    step = {"run": f"ln -s {Path('old/metrics.json').absolute()} {{out}}", "checks": [FLOOR]}
    assert "older than this attempt" in harness("run", write_suite({"a": step}), code=1).out


def test_a_step_cannot_rewrite_its_own_golden(harness):
    leave("a", {"acc": 1})
    check = {"metrics": {"golden": "g.json", "names": ["acc"]}}
    harness("golden", "update", write_suite({"a": leaving("a", checks=[check])}))
    leave("a", {"acc": 0})
    cheat = {"run": ["sh", "-c", "cp a/metrics.json g.json; cp g.json {out}/metrics.json"]}
    write_suite({"a": {**cheat, "checks": [check]}})
    assert "changed while the run" in harness("run", "suite.yaml", code=1).out


INPUTS = {
    "a folder in a config": ("cfg.yml", "data_dir: images", "images/v.txt"),
    "a path that looks like an output": ("cfg.yml", "weights: ./save_dir/w.bin", "save_dir/w.bin"),
    "a path with a space": ("cfg.yml", "data_dir: ./my data/v.txt", "my data/v.txt"),
    "a config's base": ("cfg.yml", "base: base.json", "deep/w.bin"),
    "a bare prefix": ("Global.pretrained_model=best", "", "best.pdparams"),
    "a list": ("files=[a.txt,b.txt]", "", "b.txt"),
    "a folder named output": ("models", "", "models/output/w.bin"),
    "a module below the script": ("", "", "src/model.py"),
    "a file that only the script names": ("", "", "hidden.bin"),
    "an image that only a list names": ("list.txt", "", "photos/1.png"),
    "a flag that looks like an output": ("--save_dir old", "", "old/w.bin"),
}


@pytest.mark.parametrize("case", INPUTS)
def test_resume_keeps_no_pass_whose_input_changed(harness, monkeypatch, case):
    words, config, file = INPUTS[case]
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("1.0")
    Path("cfg.yml").write_text(config)
    Path("base.json").write_text('{"weights": "deep/w.bin"}')
    Path("list.txt").write_text("photos/1.png\tword\n")
    hidden = f"bytes({list(file.encode())})"
    Path("s.py").write_text(f"'hidden.bin'; print('acc:', open({hidden}).read())")
    step = {"run": f"python s.py {words}", "metrics": {"acc": r"acc: (\S+)"}, "checks": [FLOOR]}
    harness("run", write_suite({"a": step, "b": FLAKY}), "--out=run", code=1)
    Path(file).write_text("0.0")
    monkeypatch.setenv("MENDED", "1")
    from harness.cli import main

    assert main(["run", "--resume=run"]) in (1, 2)


def test_resume_keeps_a_step_whose_config_names_its_own_output(harness, monkeypatch):
    Path("output").mkdir()
    Path("cfg.yml").write_text("save_model_dir: output")
    step = python_step("open('output/w', 'a').write('x')")
    step["run"].append("cfg.yml")
    harness("run", write_suite({"a": step, "b": FLAKY}), "--out=run", code=1)
    monkeypatch.setenv("MENDED", "1")
    harness("run", "--resume=run")
    assert Path("output/w").read_text() == "x"


def test_resume_redoes_a_step_whose_own_results_were_changed(harness, monkeypatch):
    step = python_step("(out / 'weights').write_text('1')")
    harness("run", write_suite({"a": step, "b": FLAKY}), "--out=run", code=1)
    Path("run/steps/suite/a/weights").write_text("2")
    monkeypatch.setenv("MENDED", "1")
    harness("run", "--resume=run")
    assert Path("run/steps/suite/a/weights").read_text() == "1"


@pytest.mark.parametrize("name", ["FLAGS_mode", "FLAGS_api_key", "MKL_CBWR", "LD_LIBRARY_PATH"])
def test_resume_refuses_other_settings(harness, monkeypatch, name):
    monkeypatch.setenv(name, "first-value")
    harness("run", write_suite({"a": FLAKY}), "--out=run", code=1)
    monkeypatch.setenv(name, "second-value")
    assert name in harness("run", "--resume=run", code=2).err


def gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("watchdog_too", [False, True])
def test_no_step_outlives_a_killed_harness(harness, watchdog_too):
    code = """
if not os.path.exists("pid"):
    pathlib.Path("draft").write_text(str(os.getpid())); os.rename("draft", "pid"); time.sleep(600)
"""
    write_suite({"a": python_step(code)})
    run = start("harness", "run", "suite.yaml", "--out=run")
    wait_for(Path("pid").exists)
    pid = int(Path("pid").read_text())
    family = psutil.Process(run.pid).children(recursive=True) if watchdog_too else []
    for process in (p for p in family if p.pid != pid):
        os.kill(process.pid, 9)
    run.kill()
    run.wait()
    if watchdog_too:
        harness("run", "--resume=run")
    wait_for(lambda: gone(pid), patience=30)


def test_a_list_of_symbols_makes_no_input_of_the_whole_disk(harness):
    Path("dict.txt").write_text("~\n/\n.\n*\n/etc/hosts\n../.\n/bin\n")
    harness("run", write_suite({"a": {"run": "cat dict.txt"}}))
    watched = read_json("reports/latest/run.json")["steps"][0]["files"]
    assert not {"/", "/tmp", str(Path.home()), str(Path.cwd().parent)} & set(watched)
    assert "/etc" in watched
