"""Each rule fails the lines that the manual gives for it, and passes what is meant."""

import importlib.util
import json
import re
from pathlib import Path

import pytest

from harness.checks.context import Context
from harness.cli import main
from harness.plan import make_plan
from harness.plan.model import Request
from harness.record.run import load_run
from harness.rules import rule_modules

MANUAL = Path(__file__).parents[2] / "docs/rules.md"
PROGRAMS = Path(__file__).parent / "programs"
TWO_RANKS = """
import os
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
child = os.fork()
import torch
store = f"file://{os.environ['TIPC_RESULTS']}/store"
torch.distributed.init_process_group("gloo", store, rank=int(not child), world_size=2)
"""
# Taking a framework apart would cost more than the program does.
QUICK_EXIT = """
import atexit, os
atexit._run_exitfuncs()
if globals().get("child"):
    os.wait()
os._exit(0)
"""
# These examples break a second rule on the way.
ALSO = {"constant-output": {"idle-optimiser"}}


def examples(page):
    """The lines that they share, and each one's by its heading."""
    head, *sections = page.read_text().split("\n### ")
    code = re.compile(r"```python\n(.*?)```", re.S)
    shared = "".join(code.findall(head))
    return shared, {text.partition("\n")[0]: code.search(text)[1] for text in sections}


SHARED, DOCUMENTED = examples(MANUAL)
CASES = {
    "torch": (SHARED, DOCUMENTED | examples(PROGRAMS / "rules_torch.md")[1]),
    "paddle": examples(PROGRAMS / "rules_paddle.md"),
}


def program(shared, lines):
    has_ranks = "distributed.get_rank" in lines or "DistributedDataParallel" in lines
    if has_ranks:
        return TWO_RANKS + shared + lines + "torch.distributed.barrier()" + QUICK_EXIT
    return shared + lines + QUICK_EXIT


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """All of a framework's programs run as forks of one process that has imported it."""
    runs = {}

    def steps_of(framework):
        if not importlib.util.find_spec(framework):
            pytest.skip(f"needs {framework}")
        if framework not in runs:
            folder = tmp_path_factory.mktemp(framework)
            shared, cases = CASES[framework]
            steps = {}
            for title, lines in cases.items():
                name = title.replace(" ", "_")
                (folder / f"{name}.py").write_text(program(shared, lines))
                steps[name] = {"run": f"python {name}.py", "checks": [{"rules": {}}]}
            preload = "torch torch._dynamo" if framework == "torch" else "paddle"
            (folder / "suite.yaml").write_text(json.dumps({"preload": preload, "steps": steps}))
            main(["run", str(folder / "suite.yaml"), "--out", str(folder / "run"), "--jobs=1"])
            runs[framework] = {step.name: step for step in load_run(folder / "run").steps}
        return runs[framework]

    return steps_of


def test_the_manual_has_every_rule():
    assert sorted(DOCUMENTED) == sorted(rule_modules())


@pytest.mark.parametrize(
    ("framework", "title"), [(name, title) for name, (_, cases) in CASES.items() for title in cases]
)
def test_a_program_fails_its_own_rule_and_no_other(judged, framework, title):
    step = judged(framework)[title.replace(" ", "_")]
    assert step.finished, step.verdicts[0].message
    rules = step.verdicts[-1]
    failed = set(re.findall(r"(?m)^([\w-]+): ", rules.message))
    word = title.split()[0]
    expected = set() if word in ("sound", "suspect") else {word, *ALSO.get(word, ())}
    assert failed == expected, (rules.message, rules.warnings)
    assert rules.status == ("failed" if expected else "passed")
    assert not rules.blind_spots
    if not expected:
        assert bool(rules.warnings) == (word == "suspect"), rules.warnings
        assert set(rules.warnings) <= set(step.warnings)


UNCLEARED = """
import paddle
net = paddle.nn.Linear(2, 1)
opt = paddle.optimizer.SGD(0.1, net.parameters())
while True:
    net(paddle.randn([4, 2])).sum().backward()
    opt.step()
"""


def test_check_names_the_rule_the_step_and_the_line(capsys):
    Path("train.py").write_text(UNCLEARED)
    assert main(["check", "--steps", "4", "--out", "out", "--", "python", "train.py"]) == 1
    said = capsys.readouterr().out
    assert re.search(r"gradients-pile-up: at step 2, SGD .* weight, bias \(train.py:7\)", said)
    assert "gradients-pile-up" in Path("out/results.csv").read_text()


BY_HAND = """
import paddle
net = paddle.nn.Sequential(paddle.nn.Linear(2, 4), paddle.nn.Dropout(0.1), paddle.nn.Linear(4, 1))
for epoch in range(2):
    net.train()
    for _ in range(4):
        loss = net(paddle.randn([8, 2])).square().mean()
        net.clear_gradients()
        loss.backward()
        for parameter in net.parameters():
            parameter.set_value(parameter - 0.1 * parameter.grad)
    net.eval()
    with paddle.no_grad():
        net(paddle.randn([8, 2]))
"""


@pytest.mark.parametrize(
    ("lost", "rules"),
    [
        ("no line", []),
        (r"net.(train|clear_gradients)\(\)", ["gradients-pile-up", "training-in-eval-mode"]),
    ],
)
def test_the_rules_see_updates_by_hand(capsys, lost, rules):
    Path("train.py").write_text(re.sub(lost, "pass", BY_HAND))
    assert main(["check", "--", "python", "train.py"]) == int(bool(rules))
    said = capsys.readouterr().out
    assert [rule for rule in sorted(rule_modules()) if f"{rule}:" in said] == rules


def test_a_golden_is_refused_unless_the_step_allows_the_rule(capsys):
    Path("train.py").write_text(UNCLEARED)
    step = {"run": "python train.py", "watch": {"steps": 4}}
    Path("suite.yaml").write_text(json.dumps({"steps": {"train": step}}))
    assert main(["golden", "update", "suite.yaml", "--out", "out"]) != 0
    assert "gradients-pile-up" in capsys.readouterr().out
    assert not list(Path().glob("golden/*/*.npz"))

    step["allow"] = ["gradients-pile-up"]
    Path("suite.yaml").write_text(json.dumps({"steps": {"train": step}}))
    (planned,) = make_plan(Request(("suite.yaml",), str(Path.cwd())), Path("RUN"))[0].steps
    run = load_run(Path("out"))
    (verdict,) = planned.checks[-1].verdicts(Context(run.outputs(run.steps[0])))
    assert verdict.status == "passed"
    assert "allowed: gradients-pile-up" in verdict.message


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--", "python", "-c", "pass"], "the probe recorded nothing"),
        (["--", "python", "-c", "raise KeyError('lost')"], "KeyError: 'lost'"),
        (["--allow", "nans", "--", "python", "-c", "pass"], "there is no rule nans"),
    ],
)
def test_check_is_not_green_when_it_checked_nothing(capsys, words, said):
    assert main(["check", *words]) != 0
    assert said in "".join(capsys.readouterr())
