from argparse import Namespace
from importlib import import_module
from threading import Thread

from harness.commands import request_of
from harness.records import Run
from harness.report.console import print_summary
from harness.report.history import earlier_runs
from harness.run.lifecycle import REPORTS, carry_out, forget_unfinished, new_run, reopen_run
from tipc_common.errors import InputError


def report_on(finished: Run) -> bool:
    """Write the reports, and tell whether the run passed."""
    from harness.report.files import write_reports

    among_others = finished.folder.parent == REPORTS.resolve()
    outcome = write_reports(finished, earlier_runs(finished) if among_others else ())
    print_summary(outcome)
    return outcome.passed


def run(arguments: Namespace) -> int:
    request = request_of(arguments)
    if arguments.resume:
        current, suites = reopen_run(arguments.resume)
        asked, stored = ((r.suites, r.only, r.options()) for r in (request, current.request))
        if arguments.out or any(new and new != old for new, old in zip(asked, stored, strict=True)):
            raise InputError("--resume takes its suites and options from the run; give no others")
        forget_unfinished(current, suites)
    elif request.suites:
        current, suites = new_run(request, arguments.out)
    else:
        raise InputError("name a suite, as in `tipc-harness run lite`, or a run to --resume")
    # pandas takes half a second to import, which can pass while the steps run.
    Thread(target=import_module, args=["harness.report.files"]).start()
    carry_out(current, suites, arguments.jobs, arguments.fail_fast)
    return 0 if report_on(current) else 1
