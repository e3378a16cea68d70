"""Executing and judging a run's steps, with its record on disk true at every moment."""

import os
import pkgutil
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event

from harness.execute import EXECUTORS
from harness.execute.base import Executor
from harness.execute.scheduler import Scheduler
from harness.isolation.choice import method_for
from harness.judge.overall import overall, unfinished
from harness.judge.step import Judge
from harness.plan.model import Step
from harness.record.open_run import OpenRun
from harness.record.run import load_run
from harness.record.written import written_files
from harness.report.console import Progress
from harness.run.driver_log import holding_output_folders, write_driver_logs
from harness.run.flakes import failure_in, set_back, take_over_attempts
from harness.run.missing import Missing, config_notes
from harness.run.resume import FileWatch
from harness.verdict import FAILED, SKIPPED
from tipc_common.errors import some
from tipc_common.guards import on_signals, sole_use
from tipc_common.render import printable

SAVE_EVERY_S = 2
MAX_STEPS_TOLD = 6
STEPS_SAVED_SINGLY = 20
LONG_STEP_S = 600
INTERRUPTED = "the run was interrupted"


@contextmanager
def _interruptions(scheduler: Scheduler) -> Iterator[Event]:
    interrupted = Event()

    def interrupt() -> None:
        interrupted.set()
        scheduler.stop(INTERRUPTED)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it, and means to
        numbers.append(signal.SIGHUP)
    with on_signals(numbers, interrupt):
        yield interrupted


def _judge_each(
    opened: OpenRun,
    scheduler: Scheduler,
    judge: Judge,
    progress: Progress,
    fail_fast: bool,
    missing: Missing,
) -> None:
    run = opened.run
    watch = FileWatch(opened)
    saved = time.monotonic()
    saved_steps = 0
    for step, record in scheduler:
        judge.judge(step, record)
        missing.note_in(record)
        watch.step_ended(step, record)
        record.redact(opened.redactor)
        if (failure := failure_in(record, run)) and scheduler.retry(step, record):
            set_back(record, run)
            progress.retrying(record, failure)
            run.save()
            continue
        take_over_attempts(record, run)
        run.steps.append(record)
        progress.ended(record)
        if fail_fast and record.status == FAILED:
            scheduler.stop(f"--fail-fast stopped the run at {record.name}", running_are=SKIPPED)
        # A save costs as much as the run is long, so a long run saves ever more rarely.
        unsaved = len(run.steps) - saved_steps
        is_due = max(record.seconds, time.monotonic() - saved) > SAVE_EVERY_S
        is_costly = record.seconds > LONG_STEP_S and not record.ticket  # a job can be found again
        if is_due and (unsaved >= saved_steps // STEPS_SAVED_SINGLY or is_costly):
            run.save()
            saved = time.monotonic()
            saved_steps = len(run.steps)
    run.steps = [judge.records[step.key] for step in opened.steps]
    watch.run_ended()


def warn_of_gaps(opened: OpenRun, steps: Sequence[Step]) -> None:
    """Before any step starts. On a cluster, only a step's node can tell, and its record says."""
    folders = {step.cwd for step in steps if step.isolated}
    if opened.request.executor == "local":
        for warning in {method_for(opened.run.folder, cwd).warning for cwd in folders} - {""}:
            print(warning, flush=True)


def _tell_where_files_went(opened: OpenRun) -> None:
    lines = []
    for step in (step for step in opened.steps if step.isolated):
        files = [f for f in written_files(opened.run.folder, step) if f.place == "project"]
        if files:
            folder = os.path.commonpath([file.stored.parent for file in files])
            names = some([file.name for file in files], 3)
            lines.append(f"{step.name} ran isolated, so its {names} went to {folder}")
    if lines:
        print(printable(opened.redactor.text(some(lines, MAX_STEPS_TOLD, "\n"))), flush=True)


def execute_run(
    opened: OpenRun,
    jobs: int | None,
    fail_fast: bool = False,
    quiet: bool = False,
    tell_written: bool = True,
) -> bool:
    """Run what the run has no record of, and save it. False if it was interrupted."""
    run = opened.run
    baseline = load_run(run.baseline) if run.baseline else None
    done = {record.key for record in run.steps}
    began = time.monotonic()
    executor: Executor = pkgutil.resolve_name(EXECUTORS[run.request.executor])(opened, jobs)
    progress = Progress(run.folder, len(opened.steps), len(done), len(opened.suites) > 1, quiet)
    with (
        sole_use(run.folder, f"{run.folder} is in use by a run that has not ended"),
        holding_output_folders(opened.steps),
    ):
        to_run = [step for step in opened.steps if step.key not in done]
        missing = Missing(() if quiet else to_run, opened.request, run.folder)
        if not quiet:
            for line in (*config_notes(opened.suites), *missing.lines()):
                print(printable(opened.redactor.text(line)), flush=True)
            warn_of_gaps(opened, opened.steps)
        judge = Judge(opened, baseline)
        scheduler = Scheduler(opened.steps, run, executor, progress.started)
        with _interruptions(scheduler) as interrupted, executor, progress:
            # Should this process be killed outright, what it leaves must not read as green.
            run.overall = [unfinished(run, "the run did not finish")]
            run.save()
            _judge_each(opened, scheduler, judge, progress, fail_fast, missing)
        stopped = interrupted.is_set() or (fail_fast and any(s.status == FAILED for s in run.steps))
        run.overall = overall(opened, judge.scored_before, stopped)
        if interrupted.is_set():
            run.overall.append(unfinished(run, INTERRUPTED))
        for record in run.overall:
            record.redact(opened.redactor)
        run.seconds = round(run.seconds + time.monotonic() - began, 2)
        run.save()
        write_driver_logs(to_run, opened)
    if tell_written and not quiet:
        _tell_where_files_went(opened)
    return not interrupted.is_set()
