"""Both config formats, read into one plan. Nothing here looks at the machine or runs anything."""

from collections import Counter, defaultdict
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from harness.plan import goldens
from harness.plan.classic.config import read_classic
from harness.plan.classic.planner import ClassicPlanner
from harness.plan.model import (
    MAX_STEPS,
    OWN_INTERPRETER,
    Request,
    Step,
    Suite,
    all_steps,
    safe_name,
    with_needs,
)
from harness.plan.suite.planner import SuitePlanner
from tipc_common.bundled import ROOT
from tipc_common.errors import InputError, nearest
from tipc_common.files.yamlfile import read_yaml

BUNDLED = ROOT / "test_configs"
CLASSIC_PATTERN = "*train_infer_python.txt"


def find_suites(given: str, request: Request) -> list[Path]:
    """A file, a bundled suite, or the classic configs below a folder."""
    path = request.path(given)
    if path.is_file():
        return [path]
    bundled = {file.stem: file for file in BUNDLED.glob("*.yaml")}
    if given in bundled:
        return [bundled[given]]
    if not path.is_dir():
        hint = nearest(given, bundled)
        raise InputError(f"{given} is neither a file nor a bundled suite. {hint}")
    if not (found := sorted(path.rglob(CLASSIC_PATTERN))):
        raise InputError(f"there is no classic config ({CLASSIC_PATTERN}) below {given}")
    return found


def _load(path: Path, request: Request, run: Path, taken: Counter[str]) -> Suite:
    def unique(name: str) -> str:
        taken[name := safe_name(name)] += 1
        return name if taken[name] == 1 else f"{name}-{taken[name]}"

    if path.suffix.lower() not in (".yaml", ".yml"):
        config = read_classic(request.source_of(path), request.values)
        name = unique(config.model_name.value)
        steps = ClassicPlanner(config, request, name, Path(request.cwd)).steps()
        folder = goldens.golden_folder(path, safe_name(path.stem), request.mode)
        if request.recording or request.against or folder.is_dir():
            steps = list(goldens.with_agreement([goldens.watched(s, folder) for s in steps]))
        tolerances = folder / goldens.TOLERANCES
        return Suite(name, path, tuple(steps), tolerances=tolerances, settable=config.keys)
    document = replace(read_yaml(request.source_of(path)), source=str(path))
    if "Architecture" in document.data:
        raise InputError(f"{path} is a model config, not a suite")
    name = unique(str(document.data.get("name") or path.stem))
    return SuitePlanner(document, name, request, run).suite()


def matches(step: Step, pattern: str) -> bool:
    return fnmatchcase(step.name, pattern) or fnmatchcase(step.key, pattern)


def _selected(steps: list[Step], patterns: tuple[str, ...]) -> set[str]:
    """The keys of the steps that match, and of all that they need."""
    keys = set()
    for pattern in patterns:
        found = {step.key for step in steps if matches(step, pattern)}
        if not found:
            hint = nearest(pattern, [step.name for step in steps[:200]])
            raise InputError(f"--only {pattern} matches no step. {hint}")
        keys |= found
    return with_needs(steps, keys)


def _adjusted(suites: list[Suite], request: Request) -> list[Suite]:
    """Apply the options that concern all steps, and keep steps from sharing a workspace."""
    chosen = _selected(all_steps(suites), request.only) if request.only else None
    users: dict[Path, list[str]] = defaultdict(list)

    def adjust(step: Step) -> Step:
        step = goldens.with_rules(step)
        if request.python and OWN_INTERPRETER.fullmatch(step.argv[0]):
            step = replace(step, argv=(request.python, *step.argv[1:]))
        if request.python:
            step = replace(step, python=request.python)
        if request.threads:
            step = replace(step, threads=request.threads)
        if step.driver and step.workspace:
            earlier = users[step.workspace]
            if step.driver.rewrites_workspace:
                step = replace(step, after=tuple(earlier))
                earlier.clear()
            earlier.append(step.key)
        if reference := request.reference:
            step = replace(step, checks=tuple(c.moved(reference.stand_in) for c in step.checks))
            if request.is_reference:
                step = replace(step.isolate(reference.layer), retries=step.retries)
        return step

    if reference := request.reference:
        suites = [
            replace(suite, tolerances=suite.tolerances and reference.stand_in(suite.tolerances))
            for suite in suites
        ]
    return [
        replace(suite, steps=tuple(adjust(s) for s in suite.steps if not chosen or s.key in chosen))
        for suite in suites
    ]


def make_plan(request: Request, run: Path) -> list[Suite]:
    """`run` is the folder that will hold the steps' results."""
    taken: Counter[str] = Counter()
    paths = dict.fromkeys(path for given in request.suites for path in find_suites(given, request))
    suites = [_load(path, request, run, taken) for path in paths]
    if len(all_steps(suites)) > MAX_STEPS:
        raise InputError(f"these suites expand past the limit of {MAX_STEPS:,} steps")
    settable = {name for suite in suites for name in suite.settable}
    for name in request.values.keys() - settable:
        raise InputError(f"no suite here takes {name}. {nearest(name, settable)}")
    if request.data and not any(suite.takes_data for suite in suites):
        raise InputError("--data would be ignored: no step of this plan has each_set")
    if request.on_cpu and not any(step.driver for step in all_steps(suites)):
        raise InputError("--on-cpu is for classic configs; --device cpu skips a suite's GPU steps")
    return _adjusted(suites, request)
