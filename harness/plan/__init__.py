"""Both config formats, read into one plan. Nothing here looks at the machine or runs anything."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from harness.plan import goldens
from harness.plan.classic import read_classic
from harness.plan.classic.kinds import Unsupported
from harness.plan.finding import SuiteNames, find_suites, is_yaml, named_suite
from harness.plan.model import (
    MAX_STEPS,
    MODES,
    OWN_INTERPRETER,
    Refusal,
    Request,
    Step,
    Suite,
    all_steps,
    safe_name,
    with_needs,
)
from harness.plan.suite.planner import SuitePlanner
from harness.plan.suite.schema import SuiteFile
from tipc_common.errors import InputError, nearest, some
from tipc_common.files.yamlfile import read_yaml


def _load_classic(path: Path, request: Request, names: SuiteNames) -> Suite:
    config = read_classic(path, request, request.values, Path(request.cwd))
    steps = config.steps()
    name = names.take(config.model, path)
    steps = [replace(step, suite=name) for step in steps]
    mode = MODES[0] if config.only_mode else request.mode
    folder = goldens.golden_folder(path, safe_name(path.stem), mode)
    if request.recording or request.against or folder.is_dir():
        watched = [goldens.watched(step, folder) if step.is_watchable else step for step in steps]
        steps = list(goldens.with_agreement(watched))
    tolerances = folder / goldens.TOLERANCES
    return Suite(
        name,
        path,
        tuple(steps),
        tolerances=tolerances,
        settable=config.file.keys,
        warnings=tuple(config.warnings),
    )


def _load(path: Path, request: Request, run: Path, names: SuiteNames) -> Suite:
    if not is_yaml(path):
        return _load_classic(path, request, names)
    document = replace(read_yaml(request.source_of(path)), source=str(path))
    if "Architecture" in document.data:
        raise InputError(f"{path} is a model config, not a suite")
    name = names.take(str(document.data.get("name") or path.stem), path)
    return SuitePlanner(document, name, request, run).suite()


def _load_from_folder(path: Path, request: Request, names: SuiteNames) -> Suite:
    """One config that cannot run does not keep the others from running."""
    try:
        suite = _load_classic(path, request, names)
    except Unsupported as error:
        refusal = Refusal(is_malformed=False, reason=error.reason)
    except InputError as error:
        refusal = Refusal(is_malformed=True, reason=str(error))
    else:
        idle = Refusal(is_malformed=False, reason="its driver runs nothing in this mode")
        return suite if suite.steps else replace(suite, refusal=idle)
    return Suite(names.take(f"{path.parent.name}-{path.stem}", path), path, (), refusal=refusal)


def usual_mode(request: Request) -> str:
    """For a call that names none: the only mode of its suites, if they have just one."""
    modes = set()
    with suppress(InputError):  # planning tells what is wrong
        for path in (named_suite(given, request) for given in request.suites):
            if is_yaml(path):
                modes.add(read_yaml(path).validate(SuiteFile).modes)
            else:
                modes.add((read_classic(path, request, {}, Path(request.cwd)).mode,))
    only = {listed[0] for listed in modes if len(listed) == 1}
    return only.pop() if len(only) == 1 else MODES[0]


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
        for workspace in step.workspaces:
            earlier = users[workspace]
            if step.driver and step.driver.rewrites_workspace:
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
    names = SuiteNames()
    suites = [
        _load(path, request, run, names) if is_named else _load_from_folder(path, request, names)
        for path, is_named in find_suites(request).items()
    ]
    if all(suite.refusal for suite in suites):
        reasons = dict.fromkeys(suite.refusal.reason for suite in suites if suite.refusal)
        raise InputError(f"no config there can run: {some(list(reasons), 3, '; ')}")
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
