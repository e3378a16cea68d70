"""A step that passes only on a retry or a resume is flaky; and a crash says what changed."""

from pathlib import Path
from xml.etree import ElementTree

from support import ROOT, python_step, read_json, red, results, statuses, write_suite

from harness.plan import make_plan
from harness.plan.model import Request, all_steps

LATEST = Path("reports/latest")
COUNT = "open('tries', 'a').write('x'); tries = len(open('tries').read())\n"
FAILS_TWICE = COUNT + "if tries < 3: sys.exit('worker <%d> died' % tries)\n"
SCORES = "(out / 'metrics.json').write_text(json.dumps(dict(acc=0.9)))"
GOLDEN = [{"metrics": {"golden": "golden/m.json", "names": ["acc"], "atol": 0.01}}]


def steps():
    return {step["name"]: step for step in read_json(LATEST / "run.json")["steps"]}


def test_every_report_calls_a_retried_step_flaky(harness):
    follower = python_step("assert open('tries').read() == 'xxx'", needs="a")
    write_suite({"a": python_step(FAILS_TWICE, retries=5), "b": follower})
    out = harness("run", "suite.yaml", "--fail-fast").out
    assert statuses() == {"a": "passed", "b": "passed"}
    assert "flaky: a" in out.splitlines()[-2]
    for name in ("results.csv", "summary.md", "junit.xml", "report.html", "run.json"):
        text = (LATEST / name).read_text()
        assert "flaky" in text
        assert text.count(" died") >= 2
    assert [step["flaky"] for step in steps().values()] == [True, False]
    logs = [(LATEST / one["log"]).read_text() for one in steps()["a"]["failed_attempts"]]
    assert logs == ["worker <1> died\n", "worker <2> died\n"]
    junit = ElementTree.parse(LATEST / "junit.xml")
    assert (len(junit.findall(".//flakyFailure")), len(junit.findall(".//failure"))) == (2, 0)

    first = LATEST.resolve()
    harness("run", "suite.yaml", "--only", "a")
    assert "suite/a: flaky in 1 of 2 runs" in harness("report", first, LATEST).out
    assert "suite/a is flaky in A" in harness("compare", first, LATEST).out


def test_attempts_add_up_over_retries_and_resumes(harness):
    write_suite({"a": python_step(FAILS_TWICE, retries=1), "b": python_step("", needs="a")})
    harness("run", "suite.yaml", code=1)
    assert statuses() == {"a": "failed", "b": "skipped"}
    assert "<2> died. Earlier: attempt 1: exit code 1: worker <1>" in red()["a", "exit"]
    assert not steps()["a"]["flaky"]
    harness("run", "--resume", LATEST)
    assert [step["flaky"] for step in steps().values()] == [True, False]
    said = [one["message"] for one in steps()["a"]["failed_attempts"]]
    assert said == ["exit code 1: worker <1> died", "exit code 1: worker <2> died"]


def test_a_resume_after_an_interruption_is_no_flake(harness):
    code = COUNT + "if tries == 1: os.kill(os.getppid(), 15); time.sleep(60)"
    write_suite({"a": python_step(code, retries=2)})
    harness("run", "suite.yaml", code=1)
    assert Path("tries").read_text() == "x"
    harness("run", "--resume", LATEST)
    assert steps()["a"]["failed_attempts"] == []
    assert results()["a", "exit"]["message"] == ""


def test_a_retry_goes_on_after_a_crash_and_starts_anew_after_a_red_check(harness):
    code = COUNT + (
        "open('words', 'a').write(str(len(sys.argv))); (out / 'saved').touch()\n"
        "assert tries > 1\n"
        "(out / 'metrics.json').write_text(json.dumps(dict(acc=tries / 4)))"
    )
    keys = {"checks": [{"metric": {"name": "acc", "at_least": 0.7}}], "retries": 2}
    step = python_step(code, **keys)
    write_suite({"a": step | {"on_resume": {"file": "saved", "add": ["--go-on"]}}})
    harness("run", "suite.yaml")
    assert Path("words").read_text() == "121"
    assert [one["checks"] for one in steps()["a"]["failed_attempts"]] == [["exit"], ["metric acc"]]


def test_a_golden_is_recorded_from_a_flaky_step_only_by_force(harness):
    write_suite({"a": python_step(FAILS_TWICE + SCORES, retries=2, checks=GOLDEN)})
    assert "a is flaky: attempt 1" in harness("golden", "update", "suite.yaml", code=1).out
    assert not Path("golden/m.json").exists()
    harness("golden", "update", LATEST, "--force")
    assert Path("golden/m.json").exists()


def test_a_golden_that_is_missing_or_being_replaced_is_not_retried(harness):
    code = COUNT + SCORES.replace("0.9", "tries / 10")
    write_suite({"a": python_step(code, retries=2, checks=GOLDEN)})
    harness("run", "suite.yaml", code=1)
    harness("golden", "update", "suite.yaml")
    harness("golden", "update", "suite.yaml")
    assert Path("tries").read_text() == "xxx"


def test_a_classic_stage_retries_but_not_in_runs_of_our_own():
    config = next((ROOT / "test_configs").rglob("train_infer_python.txt"))
    write_suite({}, classic=str(config), stages={"train": {"retries": 2}})
    planned = all_steps(make_plan(Request(("suite.yaml",), str(Path.cwd())), Path("RUN")))
    assert {(s.stage == "train", s.retries) for s in planned} == {(True, 2), (False, 0)}
    assert not any(step.isolate().retries for step in planned)


def test_a_crash_lists_what_changed_since_the_golden(harness):
    Path("make.py").write_text(
        "import json, sys\nassert json.load(open(sys.argv[1]))['size'] < 5\n"
    )
    Path("model.json").write_text('{"size": 1}')
    runtime = "(out / 'runtime.json').write_text(json.dumps(dict(engine='eager')))\n"
    gated = python_step(runtime + "import make_sure\n" + SCORES, needs="make", checks=GOLDEN)
    Path("make_sure.py").write_text("")
    write_suite({"make": {"run": "python make.py model.json", "threads": 2}, "eval": gated})
    harness("golden", "update", "suite.yaml")
    record = Path("golden/provenance.json")
    record.write_text(record.read_text().replace('"numpy": "', '"numpy": "0.'))

    Path("model.json").write_text('{"size": 7}')
    out = harness("run", "suite.yaml", code=1).out
    names = ("results.csv", "summary.md", "report.html")
    for told in (out, *((LATEST / name).read_text() for name in names)):
        assert "model.json: size 1 -" in told
        assert "numpy 0." in told
        assert "If the change is intended" not in told
    assert [kind for kind, _ in steps()["make"]["verdicts"][0]["changes"]] == ["config", "package"]

    Path("model.json").write_text('{"size": 1}')
    Path("make_sure.py").write_text("1 / 0")
    harness("run", "suite.yaml", code=1)
    told = "by zero. Raised at: make_sure.py:1. Since the golden: make_sure.py changed; numpy 0."
    assert told in red()["eval", "exit"]
    assert "engine" not in red()["eval", "exit"]
