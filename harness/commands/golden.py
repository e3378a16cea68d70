import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from harness.commands import request_of
from harness.comparer import Comparer
from harness.golden import provenance
from harness.golden import tolerances as stored
from harness.golden.update import Change, apply, changes, check_writable, recorders, unused
from harness.records import Run, load_run
from harness.report.files import write_reports
from harness.run.lifecycle import carry_out, new_run, reopen_run
from harness.suite import make_plan
from tipc_common import atomic
from tipc_common.errors import InputError

STATES = {
    "new": "is new",
    "changed": "changes",
    "stale": "is within tolerance, but its inputs changed",
}


def _pending(arguments: Namespace, writing: bool) -> tuple[Run, list[Change]]:
    """Run the steps that make goldens, unless a finished run is named, and show what differs."""
    finished = len(arguments.suites) == 1 and Path(arguments.suites[0]).is_dir()
    finished = finished and Path(arguments.suites[0], "run.json").exists()
    request = load_run(Path(arguments.suites[0])).request if finished else request_of(arguments)
    whole = make_plan(replace(request, only=()), Path("RUN"))
    if not recorders(whole):
        raise InputError("no check of this plan has a golden")
    if writing:
        check_writable(whole)
        for folder in {path.parent for path in recorders(whole)}:
            atomic.finish_publishing(folder, provenance.GROUP)
    if finished:
        run, suites = reopen_run(Path(arguments.suites[0]), but_for_goldens=True)
    else:
        makers = tuple({step.key: None for step in recorders(whole).values()})
        run, suites = new_run(replace(request, only=request.only or makers), arguments.out)
        carry_out(run, suites, arguments.jobs, fail_fast=False)
        write_reports(run)
        print()
    found = list(changes(whole, run, Comparer(suites, run)))
    if not found:
        raise InputError("this run has none of the steps that make the goldens")
    pending = [change for change in found if change.state != "unchanged"]
    for change in pending:
        print(f"{os.path.relpath(change.path)} {STATES[change.state]} (from {change.step.name})")
        for verdict in change.verdicts if change.state == "changed" else ():
            print(f"  {verdict.check}: {verdict.message}")
    for path in unused(whole, request.mode):
        print(f"{os.path.relpath(path)} is unused")
    print(f"{len(found) - len(pending)} of {len(found)} goldens are within tolerance and current")
    return run, pending


def diff(arguments: Namespace) -> int:
    run, pending = _pending(arguments, writing=False)
    if pending:
        print(f"To accept: tipc-harness golden update {os.path.relpath(run.folder)} --reason ...")
    return int(bool(pending))


def update(arguments: Namespace) -> None:
    run, pending = _pending(arguments, writing=True)
    apply(pending, run, arguments.reason)
    print(f"updated {len(pending)}")


def tolerances(arguments: Namespace) -> None:
    path = arguments.write
    before = stored.read_tolerances(path) if path and path.exists() else {}
    errors = stored.measure_noise([load_run(run) for run in arguments.runs])
    after = stored.with_noise(before, errors, arguments.factor)
    print(f"{'tolerance':<24}{'comparisons':>12}{'noise':>10}{'limit':>10}")
    for name in sorted(errors):
        entry, old = after[name], before.get(name, after[name])["limit"]
        was = f"  (was {old:g})" * (old != entry["limit"])
        print(
            f"{name:<24}{entry['comparisons']:>12}{entry['noise']:>10.2g}{entry['limit']:>10g}{was}"
        )
    if path:
        stored.write_tolerances(path, after)
