"""Both config formats, read into one plan. Nothing here looks at the machine or runs anything."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from harness.suite.classic import ClassicPlanner
from harness.suite.classic_file import read_classic
from harness.suite.plan import MOST_STEPS, Request, Step, Suite, all_steps, safe_name
from tipc_common.bundled import ROOT
from tipc_common.errors import InputError, nearest

BUNDLED = ROOT / "test_configs"
OWN_INTERPRETER = re.compile(r"python(3(\.\d+)?)?")


def find_suite(given: str, request: Request) -> Path:
    path = request.path(given)
    if path.is_file():
        return path
    bundled = {file.stem: file for file in BUNDLED.glob("*.yaml")}
    if given not in bundled:
        raise InputError(
            f"{given} is neither a file nor a bundled suite. {nearest(given, bundled)}"
        )
    return bundled[given]


def _load(path: Path, request: Request, run: Path, taken: Counter[str]) -> Suite:
    def unique(name: str) -> str:
        taken[name := safe_name(name)] += 1
        return name if taken[name] == 1 else f"{name}-{taken[name]}"

    if path.suffix.lower() not in (".yaml", ".yml"):
        file = read_classic(path)
        name = unique(file[2].value)
        steps = ClassicPlanner(file, request.mode, name, Path(request.cwd)).steps()
        return Suite(name, path, tuple(steps))
    from harness.suite.yaml_suite import SuitePlanner
    from tipc_common.yamlfile import read_yaml

    document = read_yaml(path)
    if "Architecture" in document.data:
        raise InputError(f"{path} is a model config, not a suite")
    name = unique(str(document.data.get("name") or path.stem))
    return SuitePlanner(document, name, request, run).suite()


def _selected(steps: list[Step], patterns: tuple[str, ...]) -> set[str]:
    """The keys of the steps that match, and of all that they need."""
    keys = set()
    for pattern in patterns:
        found = {
            s.key for s in steps if fnmatchcase(s.name, pattern) or fnmatchcase(s.key, pattern)
        }
        if not found:
            hint = nearest(pattern, [step.name for step in steps[:200]])
            raise InputError(f"--only {pattern} matches no step. {hint}")
        keys |= found
    for step in reversed(steps):
        if step.key in keys:
            keys.update(step.needed_keys)
    return keys


def _adjusted(suites: list[Suite], request: Request) -> list[Suite]:
    """Apply the options that concern all steps, and keep steps from sharing a workspace."""
    chosen = _selected(all_steps(suites), request.only) if request.only else None
    users: dict[Path, list[str]] = defaultdict(list)

    def adjust(step: Step) -> Step:
        if request.python and OWN_INTERPRETER.fullmatch(step.argv[0]):
            step = replace(step, argv=(request.python, *step.argv[1:]))
        if request.threads:
            step = replace(step, threads=request.threads)
        if step.driver:
            earlier = users[step.cwd / step.driver.workspace]
            if step.driver.rewrites_workspace:
                step = replace(step, after=tuple(earlier))
                earlier.clear()
            earlier.append(step.key)
        return step

    return [
        replace(suite, steps=tuple(adjust(s) for s in suite.steps if not chosen or s.key in chosen))
        for suite in suites
    ]


def make_plan(request: Request, run: Path) -> list[Suite]:
    """`run` is the folder that will hold the steps' results."""
    taken: Counter[str] = Counter()
    paths = dict.fromkeys(find_suite(given, request) for given in request.suites)
    suites = [_load(path, request, run, taken) for path in paths]
    if len(all_steps(suites)) > MOST_STEPS:
        raise InputError(f"these suites expand past the limit of {MOST_STEPS:,} steps")
    settable = {name for suite in suites for name in suite.settable}
    for name in request.values.keys() - settable:
        raise InputError(f"no suite here takes {name}. {nearest(name, settable)}")
    if request.data and not any(suite.takes_data for suite in suites):
        raise InputError("--data would be ignored: no step of this plan has each_set")
    return _adjusted(suites, request)
