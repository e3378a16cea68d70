"""One run from start to finish: its folder, its signals, and its record."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from threading import Event

from harness.checks.verdict import PASSED
from harness.judge import Judge
from harness.overall import overall, unfinished
from harness.records import Run, StepRecord, load_run
from harness.report.console import Progress
from harness.run.devices import Pool, visible_gpus
from harness.run.driver_log import holding_output_folders, point, write_driver_logs
from harness.run.environment import describe_environment, differences
from harness.run.hashing import run_hashes
from harness.run.scheduler import Scheduler
from harness.suite import make_plan
from harness.suite.plan import Request, Suite, all_steps
from tipc_common.errors import InputError, some
from tipc_common.guards import on_signals, sole_use
from tipc_common.machine import cores

REPORTS = Path("reports")
SAVE_EVERY_S = 2


def _new_folder(out: Path | None, title: str) -> Path:
    if out is None:
        REPORTS.mkdir(exist_ok=True)
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-{title[:60]}"
        for attempt in count(1):
            with suppress(FileExistsError):
                (folder := REPORTS / (stem if attempt == 1 else f"{stem}-{attempt}")).mkdir()
                break
        latest = REPORTS / "latest"
        if latest.is_symlink() or not latest.exists():
            point(latest, Path(folder.name))
        return folder.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        if not any(out.iterdir()):
            (out / "logs").mkdir()  # of two runs that race for the folder, one makes this
            return out.resolve()
    raise InputError(f"{out} is not empty; name a new folder, or go on with --resume {out}")


def _environment(request: Request, suites: Sequence[Suite]) -> dict[str, object]:
    project = next((step.cwd for step in all_steps(suites)), Path(request.cwd))
    return describe_environment(project, request.python)


def new_run(request: Request, out: Path | None) -> tuple[Run, list[Suite]]:
    suites = make_plan(request, Path("RUN"))  # first, so that a wrong call leaves no folder behind
    environment = _environment(request, suites)
    if request.baseline:
        load_run(request.path(request.baseline))
    folder = _new_folder(out, "+".join(suite.name for suite in suites))
    suites = make_plan(request, folder)
    started = datetime.now().astimezone().isoformat(timespec="milliseconds")
    return Run(folder, request, started, environment, run_hashes(suites, folder)), suites


def reopen_run(folder: Path, but_for_goldens: bool = False) -> tuple[Run, list[Suite]]:
    """A stored run and its plan, provided that nothing it was made from has changed."""
    run = load_run(folder)
    suites = make_plan(run.request, run.folder)
    now, then = run_hashes(suites, run.folder), run.hashes
    exempt = set()
    if but_for_goldens:
        exempt = {str(check.golden_file) for step in all_steps(suites) for check in step.checks}
    changed = [name for name in then if now.get(name) != then[name] and name not in exempt]
    packages = _environment(run.request, suites)["packages"]
    assert isinstance(packages, dict)
    changed += [f"{n} {a} -> {b}" for n, a, b in differences(run.environment["packages"], packages)]
    if changed:
        raise InputError(
            f"{folder} is out of date; changed since: {some(changed)}. Start a new run"
        )
    return run, suites


def forget_unfinished(run: Run, suites: Sequence[Suite]) -> None:
    """Keep the steps that passed, unless they use the results of one that runs again."""
    records, kept = {record.key: record for record in run.steps}, dict[str, StepRecord]()
    for step in all_steps(suites):
        record = records.get(step.key)
        if record and record.status == PASSED and all(key in kept for key in step.needed_keys):
            kept[step.key] = record
    run.steps = list(kept.values())


@contextmanager
def _interruptions(cancel: Event) -> Iterator[Event]:
    interrupted = Event()

    def interrupt() -> None:
        interrupted.set()
        cancel.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it, and means to
        numbers.append(signal.SIGHUP)
    with on_signals(numbers, interrupt):
        yield interrupted


def carry_out(run: Run, suites: Sequence[Suite], jobs: int | None, fail_fast: bool) -> None:
    """Run what `run` has no record of, and save it."""
    request, steps, cancel = run.request, all_steps(suites), Event()
    baseline = load_run(request.path(request.baseline)) if request.baseline else None
    judge, done = Judge(suites, run, baseline), {record.key for record in run.steps}
    began = saved = time.monotonic()
    with (
        sole_use(run.folder, f"{run.folder} is in use by a run that has not ended"),
        holding_output_folders(steps),
        _interruptions(cancel) as interrupted,
    ):
        # Should this process be killed outright, what it leaves behind must not read as green.
        run.overall = [unfinished(run, "the run did not finish")]
        run.save()
        with Progress(len(steps), len(done), len(suites) > 1) as progress:

            def on_end(record: StepRecord) -> None:
                nonlocal saved
                progress.ended(record)
                if record.seconds > SAVE_EVERY_S or time.monotonic() - saved > SAVE_EVERY_S:
                    run.save()
                    saved = time.monotonic()

            pool = Pool(cores(), visible_gpus())
            Scheduler(
                run, judge, pool, jobs or cores(), fail_fast, cancel, progress.started, on_end
            ).run_all(steps)
        run.overall = overall(suites, run, interrupted.is_set())
        run.seconds = round(run.seconds + time.monotonic() - began, 2)
        run.save()
        write_driver_logs([step for step in steps if step.key not in done], run)
