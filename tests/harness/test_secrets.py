"""No value that could be a secret is stored in a run's folder or a golden's."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, python_step, read_json, write_suite

from harness.record import secrets

LEAKY = """
print(sys.argv, os.environ["API_TOKEN"], os.environ.get("HUB_PASSWORD"))
(out / "metrics.json").write_text('{"acc": 0.5}')
sys.exit(os.environ.get("CRASH") and f"Error: {sys.argv[1]} was refused")
"""


def files_holding(text, *folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [str(path) for path in files if text.encode() in path.read_bytes()]


@pytest.fixture
def leaky(monkeypatch):
    for name in ("FLAGS_API_KEY", "FLAGS_endpoint", "HUB_PASSWORD", "UNRELATED"):
        monkeypatch.setenv(name, f"FAKE-{name}")
    check = {"metrics": {"golden": "golden/m.json", "names": ["acc"]}}
    step = python_step(LEAKY, env={"API_TOKEN": "{token}"}, checks=[check])
    step["run"] += ["{db}", "{epochs}", "cfg.yml"]
    Path("cfg.yml").write_text("hub: {api_key: FAKE-in-config, url: 'https://me:FAKE@host/'}")
    write_suite({"a": step}, vars={"token": "", "db": "", "epochs": 1})
    return ["--set=token=FAKE-token", "--set=db=FAKE-database", "--set=epochs=12"]


def test_values_and_variables_reach_no_stored_file(harness, leaky, monkeypatch):
    harness("golden", "update", "suite.yaml", *leaky, "--reason=for FAKE-token")
    monkeypatch.setenv("CRASH", "1")
    printed = harness("run", "suite.yaml", *leaky, code=1).out
    assert "Error: <db> was refused" in printed
    assert "--set=epochs=12" in printed
    assert "FAKE" not in printed
    assert not files_holding("FAKE", "reports", "golden")


def test_a_withheld_value_is_given_again_to_resume(harness, leaky, monkeypatch):
    harness("golden", "update", "suite.yaml", *leaky)
    with monkeypatch.context() as patch:
        patch.setenv("CRASH", "1")
        harness("run", "suite.yaml", *leaky, "--out=run", code=1)
    assert "repeat --set token=VALUE --set db=VALUE" in harness("run", "--resume=run", code=2).err
    assert "--set db" in harness("run", "--resume=run", *leaky, "--set=db=another", code=2).err
    harness("run", "--resume=run", *leaky[:2])


def test_a_suite_can_declare_a_var_public(harness):
    write_suite({"a": {"run": "echo {net}"}}, vars={"net": "a"}, public_vars=["net"])
    harness("run", "suite.yaml", "--set=net=mobilenet")
    assert read_json("reports/latest/run.json")["steps"][0]["argv"] == ["echo", "mobilenet"]


def test_reports_of_a_format_1_run_do_not_repeat_its_values(harness):
    shutil.copytree(ROOT / "reports/example", "old")
    stored = read_json("old/run.json")
    assert stored["format"] == 1
    stored["request"]["values"]["token"] = "FAKE-token"
    stored["steps"][0]["argv"].append("--token=FAKE-token")
    stored["environment"]["settings"]["FLAGS_key"] = "FAKE-key"
    Path("old/run.json").write_text(json.dumps(stored))
    harness("report", "old")
    assert files_holding("FAKE", "old") == ["old/run.json"]


@pytest.mark.parametrize(
    "value", ["5", "1e-4", "True", "/", "Global.epoch_num=1 Global.eval_batch_step=[0,2000]"]
)
def test_plain_values_are_stored(value):
    assert not secrets.withheld_values({"x": value}, (), Path.cwd())


@given(st.integers(0, 40))
def test_a_secret_is_found_across_the_blocks_of_a_log(tmp_path_factory, offset):
    log = tmp_path_factory.mktemp("log") / "log"
    log.write_text("x" * offset + "FAKE-token and FAKE-token")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets, "BLOCK_BYTES", 7)
        secrets.Redactor({"FAKE-token": "token"}).file(log)
    assert log.read_text() == "x" * offset + "<token> and <token>"
