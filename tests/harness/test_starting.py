"""From an empty repository to green, and from red to the cause."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support import IMAGES, MODEL, git, leave, leaving, read_csv, red, results, scored, write_suite

from harness.plan import make_plan
from harness.plan.model import Request


def test_rscan_init_reaches_green_and_red_names_the_key(rscan, harness):
    git("init", "-q")
    shutil.copytree(IMAGES, "my sets/signs")
    rscan("init", "ocr", "--data", "my sets")
    harness("golden", "update", "ocr/suite.yaml")
    harness("run", "ocr/suite.yaml")
    assert "skipped" not in {row["status"] for row in results().values()}
    assert "No check was red" not in Path("reports/latest/report.html").read_text()
    Path("ocr/rec.yml").write_text(Path("ocr/rec.yml").read_text().replace("BGR", "RGB"))
    harness("run", "ocr/suite.yaml", "--only=layers", code=1)
    assert red()["layers", "layer fingerprints"].startswith("first to diverge: layer/input")
    change = r"rec.yml: Eval.dataset.transforms.0.DecodeImage.img_mode BGR -\> RGB"
    assert f"| config | {change} |" in Path("reports/latest/summary.md").read_text()
    workflow = yaml.safe_load(Path(".github/workflows/tipc-ocr.yml").read_text())
    assert "tipc-harness run ocr/suite.yaml --baseline best" in str(workflow)


def test_rscan_init_describes_the_user_s_own_model(rscan, digits):
    from rscan.config import load_config

    rscan("train", "-c", digits, "-o", "Global.epoch_num=1")
    rscan("init", ".", "--data", digits.parent / "set/labels.txt", "--checkpoint=output/latest")
    assert load_config(Path("rec.yml")).spec == load_config(digits).spec
    assert "samples:22" in rscan("eval", "-c", "rec.yml", "--engine=eager").out


@pytest.mark.parametrize(("options", "name"), [([], "reader"), (["-c", "lite"], "lite")])
def test_rscan_init_copies_in_a_bundled_model(rscan, options, name):
    from rscan.config import load_config

    rscan("init", ".", "--data", IMAGES, *options)
    bundled = IMAGES.parent / name / "model.pdparams"
    assert Path("model.pdparams").read_bytes() == bundled.read_bytes()
    assert load_config(Path("rec.yml")).spec == load_config(Path(name)).spec


@pytest.mark.parametrize("taken", ["suite.yaml", ".github/workflows/tipc.yml"])
def test_init_replaces_nothing(harness, rscan, taken):
    Path(taken).parent.mkdir(parents=True, exist_ok=True)
    Path(taken).write_text("mine")
    assert taken in harness("init", "--", "python", "a.py", code=2).err
    assert taken in rscan("init", ".", "--data", IMAGES, "--checkpoint", MODEL, code=2).err
    assert [(str(p), p.read_text()) for p in Path().rglob("*") if p.is_file()] == [(taken, "mine")]


@pytest.mark.parametrize(
    "words", [["train.py", "--lr", "1e-3"], ["-c", "a: '{x}' # \"é\"", "--set", "null", ""]]
)
def test_init_keeps_the_command_s_words(harness, words):
    harness("init", "--", "python", *words)
    ((step,),) = (
        suite.steps for suite in make_plan(Request(("suite.yaml",), str(Path.cwd())), Path())
    )
    assert (step.argv, step.watch) == (("python", *words), True)


def test_both_programs_tell_their_version(harness, rscan):
    assert harness("--version").out.split()[1] == rscan("--version").out.split()[1]


def test_git_bisect_finds_the_commit_by_one_step(harness):
    git("init", "-q")
    Path(".gitignore").write_text("reports\n")
    step = {
        "run": "python model.py",
        "metrics": {"x": r"x=(\d)"},
        "checks": [{"metrics": {"names": ["x"]}}],
    }
    write_suite({"a": step, "never": {"run": "false"}})
    for number in range(5):
        Path("model.py").write_text(f"print('x={int(number >= 3)}')  # {number}")
        if not number:
            harness("golden", "update", "suite.yaml")
        git("add", "-A")
        git("commit", "-qm", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~4")
    git("bisect", "run", sys.executable, "-m", "harness", "run", "suite.yaml", "--only", "a")
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "change 3\n"


@pytest.mark.parametrize(
    ("wrong", "word", "code"), [(0, "better", 0), (18, "same", 0), (40, "worse", 1)]
)
def test_compare_says_better_same_or_worse(harness, wrong, word, code):
    for side, count in (("old", 20), ("new", wrong)):
        leave(f"{side}/signs", samples=scored(range(count)))
        leave(f"{side}/codes", samples=scored(count=50))
    printed = harness("compare", "old", "new", code=code).out
    assert (
        f"signs: {word}. 80.0% -> {1 - wrong / 100:.1%} of 100, {20 - wrong:+.1f} points" in printed
    )
    assert "codes: same" in printed
    assert f"overall: {word}. 86.7%" in printed


def test_compare_shows_pictures_and_warns_of_other_samples(rscan, harness):
    labels = (IMAGES / "labels.txt").read_text(encoding="utf-8").splitlines(keepends=True)
    Path("fewer.txt").write_text("".join(labels[:1:-1]), encoding="utf-8")
    evaluate = "eval", "--engine=eager", "-c", "lite"
    rscan(*evaluate, "--results=old", "-o", "Global.max_text_length=4")
    rscan(*evaluate, "--results=new", "--data=fewer.txt", f"--data-dir={IMAGES}")
    printed = harness("compare", "old", "new").out
    assert "overall: better" in printed
    assert "did not see the same samples. A has 56 and B 54" in printed
    page = Path("new/compare.html").read_text()
    newly_right = page[page.index("Newly right") : page.index("Changed")]
    assert newly_right.count("<img") == newly_right.count('class="card"') > 10
    assert "<ins>" in newly_right


def test_the_best_baseline_stops_small_drops_from_adding_up_after_a_prune(harness):
    write_suite({"a": leaving("a", checks=[{"speed": {}}])})
    for wrong, code in ((0, 0), (3, 0), (6, 1)):
        leave("a", {"acc": 1 - wrong / 100, "fps": 1}, scored(range(wrong)), weights=[1.0])
        harness("run", "suite.yaml", "--baseline=best", code=code)
        harness("prune", "reports")
        assert not list(Path("reports").rglob("*.npz"))
    assert list(red()) == [("a", "no_worse than baseline")]
    assert "acc of suite/a" in Path("reports/latest/report.html").read_text()


def test_an_accuracy_row_is_red_only_for_its_own_gates(harness):
    leave("a", {"acc": 0.9, "samples": 10, "loss": 9})
    Path("a/runtime.json").write_text('{"engine": "onnx", "model": "v2/best"}')
    checks = [
        {"metric": {"name": "acc", "at_least": 0.5}},
        {"metric": {"name": "loss", "at_most": 1}},
    ]
    printed = harness(
        "run", write_suite({"a": leaving("a", dataset="signs", checks=checks)}), code=1
    ).out
    assert "v2/best on onnx" in printed
    page = Path("reports/latest/report.html").read_text()
    assert '<tr class="passed">' in page[page.index('id="accuracy"') :]
    assert read_csv("reports/latest/accuracy.csv")[0]["dataset"] == "signs"
