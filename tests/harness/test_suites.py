"""Planning YAML suites."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import IMAGES, ROOT, SAVED_FORMS, write_suite

from harness.plan import make_plan
from harness.plan.model import Request, all_steps
from tipc_common.errors import InputError

SUITE = """\
name: demo
vars:
  epochs: {lite_train_lite_infer: 1, whole_train_whole_infer: 5}
  flags: [--id, 007]
steps:
  export:
    stage: export
    matrix: {precision: [fp32, int8]}
    run: export {flags} --epochs={epochs} --to {out} {{literal}}
  infer:
    stage: infer
    matrix: {precision: [fp32, int8], device: [cpu, gpu], batch: [1]}
    exclude: [{precision: int8, device: gpu}]
    run: infer {export.out} --gpu={use_gpu}
"""


def steps(path, **options):
    return all_steps(make_plan(Request((str(path),), str(Path.cwd()), **options), Path("RUN")))


def test_vars_matrix_and_references(harness):
    Path("s.yaml").write_text(SUITE)
    plan = json.loads(harness("plan", "s.yaml", "--json", "--mode", "whole_train_whole_infer").out)
    assert plan[0]["argv"] == [
        "export",
        "--id",
        "007",
        "--epochs=5",
        "--to",
        "RUN/steps/demo/export-fp32",
        "{literal}",
    ]
    assert [(step["name"], step["needs"]) for step in plan[2:]] == [
        ("infer-fp32-cpu-batch1", ["export-fp32"]),
        ("infer-fp32-gpu-batch1", ["export-fp32"]),
        ("infer-int8-cpu-batch1", ["export-int8"]),
    ]
    assert plan[3]["argv"][-1] == "--gpu=True"
    assert plan[3]["env"] == {"CUDA_VISIBLE_DEVICES": "0"}


def test_only_brings_what_a_step_needs():
    Path("s.yaml").write_text(SUITE)
    assert [s.name for s in steps("s.yaml", only=("infer-int8*",))] == [
        "export-int8",
        "infer-int8-cpu-batch1",
    ]


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_suite_as_saved(form):
    Path("clean.yaml").write_text(SUITE)
    Path("saved.yaml").write_bytes(SAVED_FORMS[form](SUITE))
    assert steps("saved.yaml") == steps("clean.yaml")


@given(st.text(max_size=20))
def test_a_value_from_the_command_line_stays_one_word(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("any") / "s.yaml"
    path.write_text(SUITE)
    assert steps(path, values={"epochs": value})[0].argv[3] == f"--epochs={value}"


@given(st.integers(0, 13), st.integers(0, 60), st.text("ab1-:[]{}&*'\" ", max_size=4))
def test_a_damaged_suite_plans_or_is_refused(tmp_path_factory, line, keep, typed):
    lines, path = SUITE.splitlines(), tmp_path_factory.mktemp("damaged") / "s.yaml"
    lines[line] = lines[line][:keep] + typed
    path.write_text("\n".join(lines))
    try:
        assert all(step.argv for step in steps(path))
    except InputError as error:
        assert "s.yaml" in str(error)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{epochs}", "{epoch}", r"s.yaml:9: \{epoch\} is not defined. Did you mean epochs"),
        ("stage: infer", "stage: infer\n    chekcs: []", "s.yaml:12.*Did you mean checks"),
        ("stage: infer", "stage: infer\n    checks: [metric: {name: acc}]", "s.yaml:12.*at_least"),
        ("stage: infer", "stage: infer\n    checks: [tensors: ]", "s.yaml:12.*one check"),
        ("stage: infer", "stage: infer\n    timeout: soon", "s.yaml:12.*such as 90s"),
        ("{export.out}", "{exprt.out}", "no step named exprt"),
        ("007]", "'{flags}']", "through itself"),
        ("device: gpu}", "device: tpu}", "not in the matrix"),
        ("batch: [1]", ", ".join(f"a{n}: [0, 1, 2, 3]" for n in range(30)), "limit is 100,000"),
        ("name: demo", "name: ../x", "s.yaml:1"),
        ("name: demo", "format: 2", "s.yaml:1"),
    ],
)
def test_mistakes_name_their_line(old, new, cause):
    Path("s.yaml").write_text(SUITE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        steps("s.yaml")


def test_options_that_would_be_ignored_are_refused(harness):
    write_suite({"a": {"stage": "eval", "run": "true"}})
    for option in (["--data", IMAGES], ["--set", "x=1"], ["--only", "b"], ["--checkpoint", "x"]):
        harness("run", "suite.yaml", *option, code=2)
    assert not Path("reports").exists()


def test_the_full_suite_says_what_data_it_needs(harness):
    whole = ("full", "--mode", "whole_train_whole_infer")
    assert "MJSynth" in harness("run", *whole, code=2).err
    assert "IIIT5K" in harness("run", *whole, "--train-data", IMAGES, code=2).err
    plan = json.loads(harness("plan", *whole, "--set=gpus=4", "--json").out)
    assert plan[0]["argv"][1:5] == ["-m", "paddle.distributed.launch", "--gpus=0,1,2,3", "rscan"]


@pytest.mark.parametrize(
    ("name", "mode"), [("lite", 0), ("int8", 0), ("align", 0), ("gpu", 0), ("nightly", 2)]
)
def test_bundled_suites_plan_commands_that_rscan_accepts(name, mode):
    from harness.plan.model import MODES
    from rscan.cli import build_parser

    commands = [step for step in steps(name, mode=MODES[mode]) if "cases-" not in step.name]
    assert commands
    for step in commands:
        assert build_parser().parse_args(step.argv[step.argv.index("rscan") + 1 :]).code


@pytest.mark.parametrize("call", ["harness plan lite", "harness run --help", "rscan train --help"])
def test_planning_and_help_import_nothing_heavy(call):
    command = [sys.executable, "-X", "importtime", "-m", *call.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"pandas", "paddle", "numpy"} & {
        line.split("|")[-1].strip() for line in imports.splitlines()
    }


def test_the_harness_imports_neither_rscan_nor_paddle():
    sources = [
        path.read_text()
        for name in ("harness", "tipc_common")
        for path in (ROOT / name).rglob("*.py")
    ]
    words = ("import rscan", "from rscan", "import paddle", "from paddle")
    assert not [word for source in sources for word in words if word in source]


@pytest.mark.parametrize("package", ["harness", "rscan"])
def test_every_help_has_an_example(package):
    parsers = [__import__(f"{package}.cli").cli.build_parser()]
    for parser in parsers:
        assert "example:" in parser.format_help()
        parsers += [
            p
            for action in parser._actions
            if isinstance(action.choices, dict)
            for p in action.choices.values()
        ]
    assert len(parsers) > 7
