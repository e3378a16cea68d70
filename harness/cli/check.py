"""`check`."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path

from harness.checks.watch.rules import Rules, known_rule
from harness.cli.init import command_words
from harness.cli.request import interpreter_at
from harness.plan.model import Request
from harness.probe import BATCHES_VARIABLE, STEPS_VARIABLE
from harness.record.run import Run
from harness.report.console import print_findings
from harness.run.lifecycle import execute_run
from harness.run.meanwhile import loading_meanwhile
from harness.run.opening import new_run
from harness.verdict import PASSED
from tipc_common import scaffold
from tipc_common.errors import InputError

TIMEOUT = "1000h"  # the user is waiting for it, and can end it


def _suite(arguments: Namespace) -> str:
    try:
        allowed = [known_rule(name) for name in arguments.allow]
    except ValueError as error:
        raise InputError(f"--allow: {error}") from None
    limits = {STEPS_VARIABLE: arguments.steps, BATCHES_VARIABLE: arguments.batches}
    step = {
        "run": [scaffold.literal(word) for word in command_words(arguments.command)],
        "env": {name: str(limit) for name, limit in limits.items() if limit},
        "device": arguments.device,
        "timeout": TIMEOUT,
        "allow": allowed,
        "checks": [{Rules.kind: {}}],
    }
    cwd = scaffold.literal(str(Path.cwd()))
    return json.dumps({"name": "check", "cwd": cwd, "steps": {"program": step}}, ensure_ascii=False)


def _run(arguments: Namespace) -> Run:
    python = arguments.python and interpreter_at(arguments.python)
    with tempfile.TemporaryDirectory(prefix="tipc-check-") as scratch:
        suite = Path(scratch, "check.yaml")
        suite.write_text(_suite(arguments), encoding="utf-8")
        request = Request((str(suite),), str(Path.cwd()), device=arguments.device, python=python)
        opened = new_run(request, arguments.out)
        with loading_meanwhile(opened.steps):
            execute_run(opened, jobs=1)
    return opened.run


def check(arguments: Namespace) -> int:
    run = _run(arguments)
    from harness.report.write import write_reports

    write_reports(run)
    verdicts = [verdict for record in run.records for verdict in record.verdicts]
    print_findings(run)
    return int(any(verdict.status != PASSED for verdict in verdicts))
