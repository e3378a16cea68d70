import json
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from harness.commands import request_of
from harness.suite import make_plan
from harness.suite.plan import all_steps


def plan(arguments: Namespace) -> None:
    suites = make_plan(replace(request_of(arguments), placeholders=True), Path("RUN"))
    steps = all_steps(suites)
    if arguments.json:
        print(json.dumps([step.to_json(with_suite=len(suites) > 1) for step in steps], indent=1))
        return
    for step in steps:
        needs = f", after {', '.join(step.needs)}" * bool(step.needs)
        print(f"{step.key} ({step.stage}, {step.device}{needs})\n  {shlex.join(step.argv)}")
        if step.checks:
            print(f"  checks: {', '.join(check.title for check in step.checks)}")
    print(f"{len(steps)} steps")
