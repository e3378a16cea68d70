"""Every gate ends as a row, and a run in which none ran is not green."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import (
    IMAGES,
    MODEL,
    fake_gpus,
    leave,
    leaving,
    python_step,
    read_csv,
    red,
    reporting,
    results,
    scored,
    statuses,
    write_suite,
)

OK = python_step("pass")
FLOOR = {"metric": {"name": "acc", "at_least": 0.9}}


def a_set(name):
    Path("data", name).mkdir(parents=True)
    Path("data", name, "labels.txt").touch()


def test_a_run_whose_gates_were_all_skipped_fails(harness):
    write_suite({"export": OK, "eval": {**OK, "device": "gpu", "checks": [FLOOR]}})
    assert "no numeric gate ran" in harness("run", "suite.yaml", "--device=cpu", code=1).out
    assert results()["eval", "metric acc"]["status"] == "skipped"


def test_the_full_suite_is_red_without_a_gpu(harness, monkeypatch):
    fake_gpus(monkeypatch, 0)
    a_set("svt")
    small = "--set=config=test_configs/rec_lite.yml"
    harness(
        "run", "full", "--mode=whole_infer", "--checkpoint", MODEL, "--data=data", small, code=1
    )
    assert statuses()["export"] == "passed"
    assert list(red()) == [("run", "gates")]


def test_a_run_without_gates_says_so_in_every_headline(harness):
    printed = harness("run", write_suite({"a": OK})).out
    page = Path("reports/latest/report.html").read_text()
    headlines = (
        next(line for line in printed.splitlines() if line.startswith("PASSED")),
        Path("reports/latest/summary.md").read_text().splitlines()[0],
        page[page.index("<h1>") : page.index("</h1>")],
    )
    assert all("only exit codes were checked" in line for line in headlines)
    write_suite({"a": reporting({"acc": 1}, checks=[FLOOR])})
    assert "only exit codes" not in harness("run", "suite.yaml").out


def test_only_is_red_if_what_it_names_was_skipped(harness):
    write_suite({"export": OK, "infer": {**OK, "needs": "export", "requires": "no_such_module"}})
    assert "nothing ran" in harness("run", "suite.yaml", "--only=infer", code=1).out


@pytest.mark.parametrize("options", [[], ["--data=data"]])
def test_a_set_s_gates_that_apply_to_nothing_get_rows(harness, options):
    a_set("invoices_v2")
    steps = {"a": reporting({"acc": 1}, checks=[FLOOR]), "score": {**OK, "each_set": True}}
    write_suite(steps, sets={"known": {"invoices": {"floor": 0.97, "baseline": "b.csv"}}})
    harness("run", "suite.yaml", *options)
    rows = [results()["invoices", check] for check in ("metric acc", "no_worse")]
    assert [row["status"] for row in rows] == ["skipped"] * 2
    assert ("invoices_v2" if options else "no --data") in rows[0]["message"]


def test_the_checks_of_a_step_without_a_set_get_rows(harness):
    write_suite({"a": OK, "score": {**OK, "each_set": True, "checks": [FLOOR]}})
    harness("run", "suite.yaml", code=1)
    assert results()["score", "metric"]["status"] == "skipped"


def test_an_exclude_cannot_drop_a_whole_step(harness):
    write_suite({"a": {**OK, "matrix": {"n": [1]}, "exclude": [{"n": 1}]}, "b": OK})
    assert "exclude leaves no step" in harness("run", "suite.yaml", code=2).err


def against(harness, check, before, after, code=1):
    leave("a", **before)
    leave("b", **after)
    ((kind, settings),) = check.items()
    write_suite({"a": leaving("a"), "b": leaving("b", checks=[{kind: {"step": "a", **settings}}])})
    return harness("run", "suite.yaml", code=code).out


def test_lost_labels_fail_unless_the_step_is_declared_to_have_none(harness):
    before = {"samples": scored()}
    blind = {"samples": [(row[0], "", *row[2:4], "") for row in scored()]}
    assert "lost their labels" in against(harness, {"samples": {}}, before, blind)
    against(harness, {"samples": {"labelled": False}}, before, blind, code=0)
    against(harness, {"samples": {}}, before, {**blind, "declared": {"labelled": False}}, code=0)


@pytest.mark.parametrize("dtype", ["float64", "float16", "int32"])
def test_another_dtype_fails_unless_it_is_declared(harness, dtype):
    sides = {"logits": np.ones(3, "f4")}, {"logits": np.ones(3, dtype)}
    assert f"dtype {dtype}, not float32" in against(harness, {"tensors": {"atol": 1}}, *sides)
    against(harness, {"tensors": {"atol": 0, "dtype": dtype}}, *sides, code=0)


def test_large_integers_are_compared_exactly(harness):
    against(harness, {"tensors": {"atol": 0}}, {"logits": [2**60]}, {"logits": [2**60 + 1]})


def test_a_new_column_of_a_curve_gets_a_row_and_must_be_finite(harness):
    before = {"curve": "step,loss\n1,2\n2,1\n"}
    check = {"curve": {"rtol": 0}}
    against(harness, check, before, {"curve": "step,loss,norm\n1,2,3\n2,1,nan\n"})
    against(harness, check, before, {"curve": "step,loss,norm\n1,2,3\n2,1,3\n"}, code=0)
    assert results()["b", "curve as a norm"]["status"] == "skipped"


@pytest.mark.parametrize("name", ["/etc/passwd", "../a/f"])
def test_identical_refuses_a_path_outside_the_step(harness, name):
    write_suite({"a": OK, "b": {**OK, "checks": [{"identical": {"step": "a", "files": [name]}}]}})
    assert "compared with itself" in harness("run", "suite.yaml", code=2).err


def test_no_file_is_compared_with_itself(harness):
    leave("a", x=[1.0])
    own = {"tensors": {"name": "x", "golden": "{out}/tensors.npz", "atol": 0}}
    same = {"identical": {"step": "a", "files": ["f"]}}
    linked = {"run": "ln -s {a.out}/tensors.npz {out}/f", "checks": [same]}
    Path("a/f").symlink_to("tensors.npz")
    write_suite({"a": leaving("a", checks=[own]), "b": linked})
    harness("run", "suite.yaml", code=1)
    assert set(red()) == {("a", "x"), ("b", "identical to a")}


@pytest.mark.parametrize(
    "metrics",
    [
        {"acc": 95},
        {"acc": -0.1},
        {"acc": True},
        {"acc": None},
        {"acc": "0.9"},
        {"acc": 1, "samples": -1},
        {"acc": 1, "samples": 2.5},
        {"acc": 1, "samples": 1e30},
        {"seed": 10**400},
    ],
    ids=range(9),
)
def test_an_impossible_metric_fails_and_is_not_shown(harness, metrics):
    printed = harness("run", write_suite({"a": reporting(metrics)}), code=1).out
    assert list(red()) == [("a", "results")]
    assert "9500" not in printed


LEFT_BEHIND = {
    "a folder for a file": "(out / 'metrics.json').mkdir()",
    "a pipe for a file": "os.mkfifo(out / 'tensors.npz')",
    "a broken link": "(out / 'metrics.json').symlink_to('nowhere')",
    "no results folder": "out.rmdir()",
    "a file for the folder": "out.rmdir(); out.touch()",
    "no run folder": "import shutil; shutil.rmtree(out.parents[2])",
    "endless nesting": "(out / 'metrics.json').write_text('[' * 100000)",
    "a list": "(out / 'runtime.json').write_text('[1]')",
    "bytes for text": "(out / 'curve.csv').write_bytes(b'step,loss\\n\\xff\\x00,1')",
    "text in an archive": (
        "import zipfile; zipfile.ZipFile(out / 'tensors.npz', 'w').writestr('notes.txt', 'hi')"
    ),
    "objects in an archive": "import numpy; numpy.savez(out / 'tensors.npz', x=[dict()])",
    "a cut archive": (
        "import numpy; numpy.savez(out / 'tensors.npz', x=numpy.ones(999));"
        "os.truncate(out / 'tensors.npz', 4000)"
    ),
    "another decoding": "(out / 'outputs.json').write_text('{\"decoding\": 3}')",
}


def test_whatever_a_step_leaves_ends_in_a_failed_row_and_every_report(harness):
    steps = {name.replace(" ", "-"): python_step(code) for name, code in LEFT_BEHIND.items()}
    harness("run", write_suite(steps), "--jobs=1", code=1)
    assert {step for step, _ in red()} == set(steps)
    assert len(ElementTree.parse("reports/latest/junit.xml").findall(".//failure")) == len(steps)
    assert Path("reports/latest/report.html").exists()


def test_odd_values_that_fail_nothing_still_render(harness):
    leave("a", {"acc": 1, "loss": 1e307, "note": {"a": []}}, curve="step,loss\n1,1e308\n2,-1e308\n")
    Path("a/runtime.json").write_text('{"engine": ["\\ud800"], "threads": NaN, "model": 1e999}')
    Path("a/samples.csv").write_text("id,correct\n1,maybe\n")
    write_suite({"a": leaving("a")})
    for _ in range(2):
        harness("run", "suite.yaml")


def test_escape_codes_stay_out_of_the_console_and_the_reports(harness):
    codes = r"\x1b[31m\x1b]0;title\x07\x1b(B\x9b1m\x08"
    leave("a", {"acc": 0}, [("i", "a\x1b[2Jb", "\x1b]8;;x\x1b\\c", 1, False)])
    shouting = python_step(f"print('WARNING: {codes}hot'); sys.exit('{codes}Error: the cause')")
    coloured = python_step(f"print('acc: {codes}0.95{codes}')", metrics={"acc": r"acc: (\S+)"})
    write_suite({"a": leaving("a"), "b": shouting, "c": {**coloured, "checks": [FLOOR]}})
    printed = harness("run", "suite.yaml", code=1).out
    assert red() == {("b", "exit"): "exit code 1: Error: the cause"}
    assert "warning b: hot" in printed
    for text in (printed, *(p.read_text() for p in Path("reports/latest").glob("*.*"))):
        assert not {"\x1b", "\x9b", "\x07", "\x08"} & set(text)
        assert "u001b" not in text


def baseline_then(harness, before, after, code):
    write_suite({name: leaving(name) for name in before})
    for name, files in before.items():
        leave(name, **files)
    harness("run", "suite.yaml", "--out=base")
    write_suite({name: leaving(name) for name in after})
    for name, files in after.items():
        leave(name, **files)
    harness("run", "suite.yaml", "--baseline=base", code=code)
    return {step: row for (step, check), row in results().items() if check.endswith("baseline")}


FULL = {"metrics": {"acc": 1, "samples": 100}, "samples": scored()}


@pytest.mark.parametrize("lost", FULL)
def test_a_step_cannot_shed_the_baseline_s_gate(harness, lost):
    less = {name: content for name, content in FULL.items() if name != lost}
    rows = baseline_then(harness, {"a": FULL, "b": FULL}, {"a": FULL, "b": less}, code=1)
    assert rows["b"]["status"] == "failed"


def test_a_step_that_only_the_baseline_has_gets_a_row(harness):
    rows = baseline_then(harness, {"a": FULL, "b": FULL}, {"a": FULL}, code=0)
    assert rows["b"]["status"] == "skipped"


@pytest.mark.parametrize(("acc", "code"), [(0.9, 0), (0.88, 0), (0.7, 1)])
def test_a_baseline_without_samples_is_compared_by_its_counts(harness, acc, code):
    sides = ({"a": {"metrics": {"acc": value, "samples": 100}}} for value in (0.9, acc))
    baseline_then(harness, *sides, code=code)


def test_the_false_alarm_rate_is_held_for_the_whole_run(harness):
    before = {f"set{n}": FULL for n in range(6)}
    unlucky = {**FULL, "samples": scored(range(5))}  # p = 1/32, which one set alone would fail
    rows = baseline_then(harness, before, {**before, "set0": unlucky}, code=0)
    assert sum(float(row["limit"]) for row in rows.values()) == pytest.approx(0.05)
    assert "5% a run, shared by 6" in rows["set0"]["message"]


def test_a_gpu_step_is_skipped_if_its_framework_cannot_use_the_card(harness, monkeypatch):
    fake_gpus(monkeypatch, 1)
    Path("site/paddle").mkdir(parents=True)
    Path("site/paddle/__init__.py").write_text("def is_compiled_with_cuda(): return False")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    Path("script.py").write_text("import os, paddle.nn")
    steps = {
        "plain": {**OK, "device": "gpu"},
        "declared": {**OK, "device": "gpu", "requires": "paddle"},
        "script": {"run": "python script.py", "device": "gpu"},
        "program": {"run": f"rscan predict {IMAGES}", "device": "gpu", "requires": "paddle"},
    }
    printed = harness("run", write_suite(steps)).out
    assert list(statuses().values()) == ["passed", "skipped", "skipped", "skipped"]
    assert "install paddlepaddle-gpu" in printed
    harness("run", "suite.yaml", "--device=gpu", "--python", sys.executable, code=1)


SPELLINGS = {
    "capitals": "id,label,text,confidence,correct\r\na,é,é,0.5,TRUE\r\nb,x,y,0.25,FALSE\r\n",
    "pandas": ",id,label,text,confidence,correct\n0,a,é,é,0.5,1.0\n1,b,x,y,0.25,0.0\n",
    "reordered": "\ufeffCorrect, ID ,text,label,confidence\nyes,a,é,é,.5\nno,b,y,x,25%\n,,,,\n",
    "german": "sep=;\nid;label;text;confidence;correct\na;é;é;0,5;WAHR\nb;x;y;0,25;FALSCH\n",
    "spaced": "id, label, text, confidence, correct\na, é, é, 0.5, 1\n   \nb, x, y, 0.25, 0\n",
    "tabs": "Results\n\nid\tlabel\ttext\tconfidence\tcorrect\na\té\té\t5e-1\tt\nb\tx\ty\t0.25\tf",
}


@pytest.mark.parametrize("form", SPELLINGS)
def test_samples_as_spreadsheets_save_them(harness, form):
    leave("a", samples=[("a", "é", "é", 0.5, True), ("b", "x", "y", 0.25, False)])
    leave("b")
    Path("b/samples.csv").write_text(SPELLINGS[form], encoding="utf-8")
    check = {"samples": {"step": "a", "atol": 0}}
    harness("run", write_suite({"a": leaving("a"), "b": leaving("b", checks=[check])}))
    assert read_csv("reports/latest/results.csv")[-1]["message"].startswith("2 samples agree")
