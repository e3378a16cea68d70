"""`golden diff`, `golden update` and `tolerances`."""

import os
from argparse import Namespace
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from harness.checks.context import Context
from harness.cli.request import request_of
from harness.golden import noise
from harness.golden import tolerances as stored
from harness.golden import update as goldens
from harness.golden.missing_limits import measured_limits, unset_limits
from harness.judge.step import Judge
from harness.plan import make_plan
from harness.plan.model import Step, all_steps
from harness.record.hashing import RUN_FILE
from harness.record.open_run import OpenRun
from harness.record.run import load_run
from harness.report.table import accept_command
from harness.report.write import write_reports
from harness.run.calibration import measure_noise
from harness.run.lifecycle import execute_run
from harness.run.opening import new_run, reopen_run
from tipc_common.errors import InputError, RunError, some

STATES = {
    "new": "is new",
    "changed": "changes",
    "stale": "is within tolerance, but its inputs changed",
    "unchanged": "stays",
}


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
    gated = tuple(step.key for step in steps if step.checks)
    has_mean = any(suite.mean_margin is not None for suite in suites)
    if not request.only and not has_mean and len(gated) < len(steps):
        request = replace(request, only=gated)
    opened = new_run(request, arguments.out)
    execute_run(opened, arguments.jobs)
    write_reports(opened.run)
    print()
    return opened


class _Review:
    """A finished run, held against today's goldens."""

    def __init__(self, arguments: Namespace, writing: bool) -> None:
        self.opened = _finished_run(arguments, writing)
        self.run = self.opened.run
        self.judge = Judge(self.opened)
        self._judged: dict[str, goldens.Rejudged] = {}
        # A golden's maker is the first step of the whole plan, whatever --only picked.
        self.suites = make_plan(replace(self.opened.request, only=()), self.run.folder)
        self.changes = list(
            goldens.changes(self.suites, self.run, self.rejudge, self.judge.origins)
        )
        if not self.changes and goldens.recorders(self.suites):
            skips = {r.verdicts[0].message for r in self.run.steps if not r.finished}
            why = f": {some(sorted(skips), 2, '; ')}" if skips else ""
            raise InputError(f"none of the steps that make the goldens ran{why}")
        self.pending = [change for change in self.changes if change.state != "unchanged"]
        self.failed = goldens.failed_gates(self.run)

    def rejudge(self, step: Step) -> goldens.Rejudged:
        if step.key not in self._judged:
            record = self.judge.records[step.key]
            context = self.judge.context(step, record)
            verdicts = {
                id(check): found for check, found in self.judge.check(step, record, context)
            }
            self._judged[step.key] = record, context, verdicts
        return self._judged[step.key]

    def context_of(self, step: Step) -> Context | None:
        record = self.judge.records.get(step.key)
        return self.rejudge(step)[1] if record and record.finished else None

    def show(self) -> None:
        for change in self.changes:
            if change.lines or change.state != "unchanged":
                maker = change.parts[0].step.name
                print(f"{os.path.relpath(change.path)} {STATES[change.state]} (from {maker})")
            for line in change.lines:
                print(f"  {self.opened.redactor.text(line)}")
        for path in goldens.unused(self.suites, self.run.request.mode):
            print(f"{os.path.relpath(path)} is unused")
        current = len(self.changes) - len(self.pending)
        print(f"{current} of {len(self.changes)} goldens are within tolerance and current")
        if self.failed:
            print("The run fails gates of its own:\n  " + some(self.failed, 10, "\n  "))

    def calibrate(self, jobs: int | None) -> tuple[dict[Path, stored.Tolerances], list[str]]:
        """Give the watched goldens their noise, and measure the limits that are missing."""
        written = (change for change in self.pending if change.state != "stale")
        parts = [part for c in written for part in c.parts if part.check.measures_own_limits]
        unset = list(unset_limits(self.suites, self.context_of))
        chained = [part.step.key for part in parts] + [one.key for one in unset if one.check.golden]
        alone = [one.key for one in unset if not one.check.golden]
        within = measure_noise(self.opened, list(dict.fromkeys(alone)), False, jobs)
        across = measure_noise(self.opened, list(dict.fromkeys(chained)), True, jobs)
        for part in parts:
            part.context.noise = across[part.step.key]
        return measured_limits([(one, across if one.check.golden else within) for one in unset])


def diff(arguments: Namespace) -> int:
    review = _Review(arguments, writing=False)
    review.show()
    if review.pending and not review.failed:
        print(f"To accept: {accept_command(review.run)}")
    return int(bool(review.pending or review.failed))


def update(arguments: Namespace) -> None:
    review = _Review(arguments, writing=True)
    review.show()
    if review.failed and not arguments.force:
        raise RunError("no golden changed. Mend the run, or record it as it is with --force")
    limits, lines = review.calibrate(arguments.jobs)
    reason = review.opened.redactor.text(arguments.reason)
    lines += goldens.apply(review.pending, review.run, review.judge.origins, reason)
    for path, entries in limits.items():
        stored.store_tolerances(path, entries)
    print(*lines, f"updated {len(review.pending)}", sep="\n")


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
