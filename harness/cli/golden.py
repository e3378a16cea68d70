"""`golden diff`, `golden update` and `tolerances`."""

import os
from argparse import Namespace
from collections import defaultdict

from harness.cli.request import request_of
from harness.golden import noise
from harness.golden import tolerances as stored
from harness.golden.update import unused
from harness.record.run import load_run
from harness.run.accepting import Review, accept, finished_run, review_of
from harness.verdict import ONE_ANSWER
from tipc_common.errors import InputError, RunError, some

STATES = {
    "new": "is new",
    "changed": "changes",
    "stale": "is within tolerance, but its inputs changed",
    "unchanged": "stays",
}


def _shown_review(arguments: Namespace, writing: bool) -> Review:
    opened = finished_run(request_of(arguments), arguments.out, arguments.jobs, writing)
    review = review_of(opened)
    for change in review.changes:
        if change.lines or change.state != "unchanged":
            maker = change.parts[0].step.name
            print(f"{os.path.relpath(change.path)} {STATES[change.state]} (from {maker})")
        for line in change.lines:
            print(f"  {opened.redactor.text(line)}")
    for path in unused(review.suites, opened.request.mode):
        print(f"{os.path.relpath(path)} is unused")
    current = len(review.changes) - len(review.pending)
    if current:
        print(f"{current} of {len(review.changes)} goldens are within tolerance and current")
    for record in opened.run.steps:
        for warning in (text for text in record.warnings if text.startswith(ONE_ANSWER)):
            print(f"warning {record.name}: {warning}")
    if review.failed:
        print("The run fails gates of its own:\n  " + some(review.failed, 10, "\n  "))
    return review


def diff(arguments: Namespace) -> int:
    review = _shown_review(arguments, writing=False)
    from harness.report.table import accept_command  # with pandas, which no step waits for

    if review.pending and not review.failed:
        print(f"To accept: {accept_command(review.opened.run)}")
    return int(bool(review.pending or review.failed))


def update(arguments: Namespace) -> None:
    review = _shown_review(arguments, writing=True)
    if review.failed and not arguments.force:
        raise RunError("no golden changed. Mend the run, or record it as it is with --force")
    lines = accept(review, arguments.reason, arguments.jobs)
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
    entries = {
        name: stored.entry_for(errors[name], factor=arguments.factor) for name in sorted(errors)
    }
    print(f"{'tolerance':<24}{'comparisons':>12}{'noise':>10}{'limit':>10}")
    for name, entry in entries.items():
        if name in forced:
            entry["reason"] = arguments.reason
        line = f"{name:<24}{entry['comparisons']:>12}{entry['noise']:>10.2g}{entry['limit']:>10g}"
        changed = before.get(name, entry["limit"]) != entry["limit"]
        print(f"{line}  (was {before[name]:g})" if changed else line)
    if arguments.write:
        stored.store_tolerances(arguments.write, entries)
