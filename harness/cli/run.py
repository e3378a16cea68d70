"""`run` and `plan`."""

import json
import shlex
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from harness.cli.request import request_of
from harness.plan import make_plan
from harness.plan.model import Request, Step, all_steps
from harness.record.open_run import OpenRun
from harness.report.console import print_summary
from harness.report.history import earlier_runs
from harness.run.lifecycle import execute_run
from harness.run.meanwhile import loading_meanwhile
from harness.run.missing import Missing, config_notes
from harness.run.opening import REPORTS, new_run, reopen_run
from harness.run.resume import drop_outdated
from harness.verdict import FAILED
from tipc_common.errors import InputError
from tipc_common.render import printable


def _resumed(folder: Path, request: Request, out: Path | None) -> OpenRun:
    opened = reopen_run(folder, request.values, to_continue=True)
    asked, stored = (
        (r.suites, r.only, replace(r, values={}).options()) for r in (request, opened.request)
    )
    if out or any(new and new != old for new, old in zip(asked, stored, strict=True)):
        raise InputError("--resume takes its suites and options from the run; give no others")
    for note in drop_outdated(opened):
        print(note)
    return opened


def _opened(request: Request, arguments: Namespace) -> OpenRun:
    if not request.against:
        return new_run(request, arguments.out)
    from harness.run.against import record_reference

    return new_run(request, arguments.out, lambda placed: record_reference(placed, arguments.jobs))


def run(arguments: Namespace) -> int:
    request = request_of(arguments)
    if arguments.resume:
        opened = _resumed(arguments.resume, request, arguments.out)
    elif request.suites:
        opened = _opened(request, arguments)
    else:
        raise InputError("name a suite, as in `tipc-harness run lite`, or a run to --resume")
    with loading_meanwhile(opened.steps):
        is_complete = execute_run(opened, arguments.jobs, arguments.fail_fast)
    if is_complete and any(record.status == FAILED for record in opened.run.steps):
        from harness.run.locating import locate_faults

        locate_faults(opened, arguments.jobs)
    from harness.report.write import write_reports

    among_others = opened.run.folder.parent == REPORTS.resolve()
    outcome = write_reports(opened.run, earlier_runs(opened.run) if among_others else ())
    print_summary(outcome)
    return 0 if outcome.passed else 1


def _print_steps(steps: list[Step]) -> None:
    for step in steps:
        needs = f", after {', '.join(step.needs)}" if step.needs else ""
        print(f"{step.key} ({step.stage}, {step.device}{needs})\n  {shlex.join(step.argv)}")
        if step.checks:
            print(f"  checks: {', '.join(check.title for check in step.checks)}")
    print(f"{len(steps)} steps")


def plan(arguments: Namespace) -> int:
    request = replace(request_of(arguments), placeholders=True)
    suites = make_plan(request, Path("RUN"))
    steps = all_steps(suites)
    notes = list(config_notes(suites))
    if arguments.json:
        print(json.dumps([step.to_json(with_suite=len(suites) > 1) for step in steps], indent=1))
    else:
        _print_steps(steps)
        notes += Missing(steps, request, Path("RUN")).lines()
    for note in notes:
        print(printable(note), file=sys.stderr)
    return int(any(suite.refusal and suite.refusal.is_malformed for suite in suites))
