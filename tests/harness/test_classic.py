import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    ROOT,
    SAVED_FORMS,
    SHARED,
    fake_gpus,
    needs_shared,
    read_json,
    results,
    statuses,
    write_suite,
)

from harness.plan import make_plan
from harness.plan.model import MODES, Request, all_steps
from tipc_common.errors import InputError

OURS = ROOT / "test_configs/robustscanner/train_infer_python.txt"
# Stands in for every script: it notes its call, prints a metric, and fails if told to.
SCRIPT = """
import os, sys
open("calls.txt", "a").write(repr([os.environ.get("CUDA_VISIBLE_DEVICES"), *sys.argv[1:]]) + "\\n")
print("acc:0.75")
sys.exit(sys.argv[1] == "crash")
"""


def config(path="c.txt", **changed):
    """Our config with some lines replaced, as in _4="gpu_list:0"."""
    lines = OURS.read_text().splitlines()
    for number, text in changed.items():
        lines[int(number[1:]) - 1] = text
    Path(path).write_text("".join(f"{line}\n" for line in lines if line is not None))
    return path


def mock_config(**changed):
    Path("s.py").write_text(SCRIPT)
    scripts = {
        "_16": "norm_train:s.py train",
        "_24": "eval:s.py eval",
        "_30": "norm_export:s.py export",
        "_40": "inference:s.py infer",
    }
    return config(**{"_4": "gpu_list:-1", "_41": "--use_gpu:False", **scripts, **changed})


def steps(path, mode=MODES[0]):
    return all_steps(make_plan(Request((str(path),), str(Path.cwd()), mode), Path("RUN")))


@needs_shared
def test_every_stock_config_gives_the_driver_s_commands(harness):
    expected = read_json(SHARED / "tipc/expected_commands.json")
    assert len(expected) == 74
    for name, modes in expected.items():
        for mode, commands in modes.items():
            planned = json.loads(
                harness("plan", SHARED / "tipc/configs" / name, "--mode", mode, "--json").out
            )
            assert [s["argv"][1:] for s in planned] == [c["argv"][1:] for c in commands], (
                name,
                mode,
            )


@needs_shared
def test_the_malformed_stock_configs(harness):
    shifted, empty = (
        SHARED / "tipc/configs" / name for name in read_json(SHARED / "tipc/malformed.json")
    )
    assert ":17: line 17 should be pact_train" in harness("plan", shifted, code=2).err
    assert "is empty" in harness("plan", empty, code=2).err


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_config_as_saved(form):
    Path("c.txt").write_bytes(SAVED_FORMS[form](OURS.read_text()))
    assert steps("c.txt") == steps(OURS)


@pytest.mark.parametrize("number", range(2, 50))
def test_any_missing_or_extra_line_is_an_error(number):
    for text in (None, "extra:1\n" + OURS.read_text().splitlines()[number - 1]):
        with pytest.raises(InputError, match=r"c.txt:\d+: "):
            steps(config(**{f"_{number}": text}))


@given(st.integers(1, 51), st.text("ab01:|;,=\"' #-", max_size=10), st.sampled_from(MODES))
def test_any_value_plans_or_is_refused(tmp_path_factory, number, value, mode):
    key = OURS.read_text().splitlines()[number - 1].partition(":")[0]
    path = config(tmp_path_factory.mktemp("any") / "c.txt", **{f"_{number}": f"{key}:{value}"})
    try:
        planned = steps(path, mode)
    except InputError as error:
        assert "c.txt" in str(error)
    else:
        assert len({step.name for step in planned}) == len(planned)


def test_values_keep_colons_and_shell_signs_stay_text():
    argv = steps(config(_10="Global.pretrained_model:https://h/a:1", _13="note:'$HOME; x' *"))[
        0
    ].argv
    assert "Global.pretrained_model=https://h/a:1" in argv
    assert argv[-2:] == ("note=$HOME; x", "*")


def test_devices_are_read_by_structure():
    nine, hosted = (
        steps(config(_4=f"gpu_list:{entry}"))[0] for entry in ("0,1,2,3,4,5,6,7,8", "a,b;0")
    )
    assert (nine.argv[3], nine.hosts) == ("--gpus=0,1,2,3,4,5,6,7,8", "")
    assert hosted.argv[3:5] == ("--ips=a,b", "--gpus=0")


def test_a_to_static_trainer_adds_its_arguments():
    extra = (
        "null:null\n===to_static_train_benchmark_params===\nto_static_train:Global.to_static=true"
    )
    assert (
        "Global.to_static=true" in steps(config(_15="trainer:to_static_train", _51=extra))[0].argv
    )


@pytest.mark.parametrize(
    ("path", "changed", "cause"),
    [
        ("c.txt", {"_15": "trainer:norm_trian"}, "c.txt:15.*Did you mean norm_train"),
        ("c.txt", {"_4": "gpu_list:all"}, "c.txt:4"),
        ("c.txt", {"_7": "-o Global.epochs:lite_train_lite_infer=2"}, "PaddleClas"),
        (
            "c.txt",
            {"_43": "--cpu_threads:" + "1|" * 400, "_44": "--rec_batch_num:" + "1|" * 400},
            "100,000",
        ),
        ("c.txt", {"_1": "=====serving_params====="}, "serving config"),
    ],
)
def test_refused_configs(path, changed, cause):
    with pytest.raises(InputError, match=cause):
        steps(config(path, **changed))


def test_a_crashed_training_is_failed_and_logged_as_the_driver_would(harness):
    harness("run", mock_config(_16="norm_train:s.py crash"), code=1)
    assert list(statuses().values()) == ["failed", "skipped", "skipped", "skipped"]
    folder = "./test_tipc/output/rscan_lite/lite_train_lite_infer"
    (line,) = Path(folder, "results_python.log").read_text().splitlines()
    assert line.startswith("\x1b[33m Run failed with command - rscan_lite - python s.py crash ")
    assert line.endswith(f" - {folder}/norm_train_gpus_-1_autocast_fp32.log \x1b[0m")
    assert Path(folder, "norm_train_gpus_-1_autocast_fp32.log").read_text() == "acc:0.75\n"


def test_gpu_numbers_count_within_the_caller_s(harness, monkeypatch):
    fake_gpus(monkeypatch, 4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,2")
    harness("run", mock_config(_4="gpu_list:1", _5="Global.use_gpu:True"), "--jobs=1")
    calls = [line.split(", ")[:2] for line in Path("calls.txt").read_text().splitlines()]
    assert calls == [
        ["['2'", "'train'"],
        ["['2'", "'eval'"],
        ["[''", "'export'"],
        ["[''", "'infer'"],
    ]


def test_a_yaml_suite_adds_numbers_to_a_classic_config(harness):
    stages = {
        "eval": {
            "metrics": {"acc": r"acc:(\S+)"},
            "checks": [{"metric": {"name": "acc", "at_least": 0.8}}],
        }
    }
    write_suite({}, classic=mock_config(), stages=stages)
    harness("run", "suite.yaml", code=1)
    (red,) = (row for row in results().values() if row["status"] == "failed")
    assert (red["stage"], red["observed"], red["limit"]) == ("eval", "0.75", "0.8")
    write_suite({}, classic=mock_config(_24="eval:null"), stages=stages)
    assert "would not run" in harness("run", "suite.yaml", code=2).err


@pytest.mark.parametrize(
    ("mode", "stages"),
    [(MODES[0], ["train", "eval", "export", "infer"]), ("whole_infer", ["export", "infer"])],
)
def test_our_own_classic_config_runs(harness, mode, stages):
    for name in ("tools", "golden", "test_configs"):
        shutil.copytree(ROOT / name, name)
    harness("run", OURS, "--mode", mode, "--device", "cpu")
    assert [row["stage"] for row in results().values() if row["status"] == "passed"] == stages
    log = Path(f"test_tipc/output/rscan_lite/{mode}/results_python.log").read_text()
    assert log.count("Run successfully") == len(stages)
