"""Making a run's folder and record, and opening a stored run again."""

import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

from harness.execute import EXECUTORS
from harness.plan import make_plan
from harness.plan.model import BEST, Request, Suite, all_steps
from harness.record import environment, secrets
from harness.record.exposure import Exposure
from harness.record.hashing import RUN_FILE, portable, quick_hash, short_hash
from harness.record.inputs import CODE, Inputs
from harness.record.open_run import OpenRun
from harness.record.run import Run, load_run
from harness.run.in_use import hold_until_exit
from harness.run.memory import comparable_runs, most_accurate, runs_in
from tipc_common.errors import InputError, some
from tipc_common.files import atomic

REPORTS = Path("reports")


def new_folder(out: Path | None, title: str) -> Path:
    if out is None:
        REPORTS.mkdir(exist_ok=True)
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-{title[:60]}"
        for attempt in count(1):
            with suppress(FileExistsError):
                (folder := REPORTS / (stem if attempt == 1 else f"{stem}-{attempt}")).mkdir()
                break
        latest = REPORTS / "latest"
        if latest.is_symlink() or not latest.exists():
            atomic.link(latest, Path(folder.name))
        return folder.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        if not any(out.iterdir()):
            (out / "logs").mkdir()  # of two runs that race for the folder, one makes this
            return out.resolve()
    raise InputError(f"{out} is not empty; name a new folder, or go on with --resume {out}")


def _stand_in(name: str, value: str) -> str:
    """For a withheld value: the variable that holds it, if any, so that a command can name that."""
    holders = (n for n in sorted(os.environ) if os.environ[n] == value and n.isidentifier())
    return next((f"${holder}" for holder in holders), secrets.placeholder(name))


def _describe(
    request: Request,
    suites: list[Suite],
    folder: Path,
    started: str,
    interpreter: environment.Interpreter,
) -> OpenRun:
    """A run without steps, in the state that the machine and the disk are in now."""
    hold_until_exit(folder)
    steps = all_steps(suites)
    cwd = Path(request.cwd)
    public = {name for suite in suites for name in suite.public_vars}
    inputs = Inputs(suites, folder, interpreter.import_paths)
    exposure = Exposure(inputs)
    names = secrets.withheld_values(request.values, public, cwd, exposure.is_published)
    withheld = {name: request.values[name] for name in names}
    redactor = secrets.Redactor.of(withheld, exposure.values(), cwd)
    shown = {**request.values, **{name: _stand_in(name, withheld[name]) for name in withheld}}
    hashes = inputs.hashes()
    # Whoever knows the rest of a file could guess a password in it from a plain hash.
    private = hashes.keys() & set(map(str, exposure.private_files))
    hashes |= {name: secrets.digest(hashes[name], started) for name in {*private, CODE}}
    if request.baseline and request.baseline != BEST:
        hashes["the baseline"] = quick_hash(load_run(Path(request.baseline)).folder / RUN_FILE)
    run = Run(
        folder,
        replace(request, values=shown),
        started,
        environment.describe_environment(steps[0].cwd if steps else cwd, interpreter),
        redactor.data(hashes),
    )
    unstored = {f"--set {name}": value for name, value in withheld.items()}
    unstored |= environment.unshown_variables()
    run.digests = {name: secrets.digest(value, started) for name, value in unstored.items()}
    # Runs whose withheld values might differ never count as the same revision.
    revision = inputs.revision({**request.values, **dict.fromkeys(withheld, started)})
    run.revision = secrets.digest(revision, salt="")
    run.expectations = short_hash(sorted(portable(inputs.hash(p)) for p in inputs.expectations))
    return OpenRun(run, request, suites, inputs, redactor, set(exposure.private_files))


def new_run(
    request: Request, out: Path | None, prepare: Callable[[Request], None] = lambda _: None
) -> OpenRun:
    """`prepare` is called once the run has its folder, and before its goldens are looked at."""
    suites = make_plan(request, Path("RUN"))  # first, so that a wrong call leaves no folder behind
    pkgutil.resolve_name(EXECUTORS[request.executor]).check_request(request)
    interpreter = environment.inspect_interpreter(request.python)
    if request.baseline and request.baseline != BEST:
        hold_until_exit(load_run(Path(request.baseline)).folder)
    folder = new_folder(out, "+".join(suite.name for suite in suites if suite.steps) or "nothing")
    if request.against and not request.is_reference:
        request = replace(request, reference_folder=str(folder / "reference"))
    prepare(request)
    started = datetime.now().astimezone().isoformat(timespec="milliseconds")
    opened = _describe(request, make_plan(request, folder), folder, started, interpreter)
    if request.baseline == BEST:
        opened = _with_earlier_runs(opened)
        best = most_accurate(opened.earlier)
        opened.run.best = str(best.folder) if best else ""
        none = "none, as no green run of these goldens scored a set or was timed"
        found = f"each step's best in {len(opened.earlier)} green runs"
        print(f"baseline: {found if best else none}")
    return opened


def _with_earlier_runs(opened: OpenRun) -> OpenRun:
    others = [run for run in runs_in(REPORTS) if run.folder != opened.run.folder]
    earlier = comparable_runs(others, opened.run)
    for run in earlier:
        hold_until_exit(run.folder)
    return replace(opened, earlier=earlier)


def _with_values(run: Run, given: Mapping[str, str]) -> Request:
    """The run's request, with the values that it withheld given again."""
    values = dict(run.request.values)
    withheld = [name for name in values if f"--set {name}" in run.digests]
    if missing := [f"--set {name}=VALUE" for name in withheld if name not in given]:
        raise InputError(
            f"{run.folder} stores no value that could be a secret; repeat {' '.join(missing)}"
        )
    for name, value in given.items():
        if name not in withheld and values.get(name) != value:
            raise InputError(f"{run.folder} ran with another --set {name}. Start a new run")
    return replace(run.request, values=values | dict(given))


def _moves(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [f"{name} {a} -> {b}" for name, a, b in environment.differences(then, now)]


def reopen_run(folder: Path, values: Mapping[str, str], to_continue: bool) -> OpenRun:
    """A stored run and its plan, provided that nothing it was made from has changed.

    Its goldens and the machine's settings matter only if more steps are to run.
    """
    then = load_run(folder)
    request = _with_values(then, values)
    interpreter = environment.inspect_interpreter(request.python)
    suites = make_plan(request, then.folder)
    opened = _describe(request, suites, then.folder, then.started, interpreter)
    now = opened.run
    exempt: Sequence[str] = [] if to_continue else list(map(str, opened.inputs.expectations))
    changed = [n for n, old in then.hashes.items() if now.hashes.get(n) != old and n not in exempt]
    changed += _moves(then.environment["packages"], now.environment["packages"])
    digests = (name for name, _, _ in environment.differences(then.digests, now.digests))
    changed += [name for name in digests if to_continue or name.startswith("--set")]
    if to_continue:
        changed += _moves(*map(environment.conditions, (then.environment, now.environment)))
    if changed:
        raise InputError(
            f"{folder} is out of date; changed since: {some(changed)}. Start a new run"
        )
    opened = replace(opened, run=then)
    return _with_earlier_runs(opened) if then.best and to_continue else opened
