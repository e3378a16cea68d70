"""`golden diff`, `golden update` and `tolerances`."""

import os
from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from harness.checks.context import Context
from harness.cli.request import request_of
from harness.golden import noise
from harness.golden import tolerances as stored
from harness.golden import update as goldens
from harness.judge.step import Judge
from harness.plan import make_plan
from harness.plan.model import Step, all_steps
from harness.record.hashing import RUN_FILE
from harness.record.open_run import OpenRun
from harness.record.run import StepRecord, load_run
from harness.report.table import accept_command
from harness.report.write import write_reports
from harness.run.lifecycle import execute_run
from harness.run.opening import new_run, reopen_run
from harness.verdict import Verdict
from tipc_common.errors import InputError, RunError, some

STATES = {
    "new": "is new",
    "changed": "changes",
    "stale": "is within tolerance, but its inputs changed",
    "unchanged": "stays",
}


@dataclass(frozen=True)
class _Review:
    opened: OpenRun
    judge: Judge
    pending: list[goldens.Change]
    failed: list[str]


def _finished_run(arguments: Namespace, writing: bool) -> OpenRun:
    """The run that is named, or a new one of the steps that have checks."""
    request = replace(request_of(arguments), recording=True)
    named = Path(request.suites[0])
    stored_run = len(request.suites) == 1 and (named / RUN_FILE).exists()
    opened = reopen_run(named, request.values, to_continue=False) if stored_run else None
    suites = opened.suites if opened else make_plan(request, Path("RUN"))
    if not any(step.checks for step in all_steps(suites)):
        raise InputError("no check of this plan has a golden")
    if writing:
        goldens.prepare_folders(suites)
    if opened:
        return opened
    steps = all_steps(suites)
    gated = tuple(step.key for step in steps if step.checks or step.published is not None)
    if not request.only and len(gated) < len(steps):
        request = replace(request, only=gated)
    opened = new_run(request, arguments.out)
    execute_run(opened, arguments.jobs)
    write_reports(opened.run)
    print()
    return opened


def _review(arguments: Namespace, writing: bool) -> _Review:
    opened = _finished_run(arguments, writing)
    run = opened.run
    judge = Judge(opened)
    by_key = {step.key: step for step in opened.steps}

    @cache
    def judged(key: str) -> tuple[StepRecord, Context, dict[int, list[Verdict]]]:
        record = judge.records[key]
        context = judge.context(by_key[key], record)
        verdicts = judge.check(by_key[key], record, context)
        return record, context, {id(check): found for check, found in verdicts}

    def rejudge(step: Step) -> tuple[StepRecord, Context, dict[int, list[Verdict]]]:
        return judged(step.key)

    # A golden's maker is the first step of the whole plan, whatever --only picked.
    whole = make_plan(replace(opened.request, only=()), run.folder)
    by_key |= {step.key: step for step in all_steps(whole)}
    found = list(goldens.changes(whole, run, rejudge, judge.origins))
    if not found and goldens.recorders(whole):
        skips = {r.verdicts[0].message for r in run.steps if not r.finished}
        why = f": {some(sorted(skips), 2, '; ')}" if skips else ""
        raise InputError(f"none of the steps that make the goldens ran{why}")
    for change in found:
        if change.lines or change.state != "unchanged":
            maker = change.parts[0].step.name
            print(f"{os.path.relpath(change.path)} {STATES[change.state]} (from {maker})")
        for line in change.lines:
            print(f"  {opened.redactor.text(line)}")
    for path in goldens.unused(whole, run.request.mode):
        print(f"{os.path.relpath(path)} is unused")
    pending = [change for change in found if change.state != "unchanged"]
    print(f"{len(found) - len(pending)} of {len(found)} goldens are within tolerance and current")
    if failed := goldens.failed_gates(run):
        print(f"The run fails gates of its own:\n  {some(failed, 10, chr(10) + '  ')}")
    return _Review(opened, judge, pending, failed)


def diff(arguments: Namespace) -> int:
    review = _review(arguments, writing=False)
    if review.pending and not review.failed:
        print(f"To accept: {accept_command(review.opened.run)}")
    return int(bool(review.pending or review.failed))


def update(arguments: Namespace) -> None:
    review = _review(arguments, writing=True)
    if review.failed and not arguments.force:
        raise RunError("no golden changed. Mend the run, or record it as it is with --force")
    reason = review.opened.redactor.text(arguments.reason)
    goldens.apply(review.pending, review.opened.run, review.judge.origins, reason)
    print(f"updated {len(review.pending)}")


def tolerances(arguments: Namespace) -> None:
    if arguments.force and not arguments.reason:
        raise InputError("--force needs --reason: why these errors are noise")
    runs = {run.folder: run for run in map(load_run, arguments.runs)}
    measured = list(noise.measurements(list(runs.values())))
    if not measured:
        raise InputError("no check of these runs uses a stored tolerance")
    errors = defaultdict(list)
    forced = set()
    for one in measured:
        errors[one.verdict.tolerance].append(one.error)
        if not (objection := noise.objection(one, measured)):
            continue
        if not arguments.force:
            raise InputError(
                f"{one.run.folder}: {one.step.name} has an error of {one.error:.2g} in "
                f"{one.verdict.check}, and {objection}. It may be a fault, so find the cause "
                "first. If it is noise, say why with --force --reason"
            )
        forced.add(one.verdict.tolerance)
    before = stored.read_limits(arguments.write)
    entries = {name: stored.entry_for(errors[name], arguments.factor) for name in sorted(errors)}
    print(f"{'tolerance':<24}{'comparisons':>12}{'noise':>10}{'limit':>10}")
    for name, entry in entries.items():
        if name in forced:
            entry["reason"] = arguments.reason
        line = f"{name:<24}{entry['comparisons']:>12}{entry['noise']:>10.2g}{entry['limit']:>10g}"
        changed = before.get(name, entry["limit"]) != entry["limit"]
        print(f"{line}  (was {before[name]:g})" if changed else line)
    if arguments.write:
        stored.store_tolerances(arguments.write, entries)
