"""Parsed arguments to what the user asked for."""

import shutil
from argparse import Namespace
from pathlib import Path

from harness.plan.model import BEST, VALUE_OPTIONS, Request
from tipc_common.errors import InputError


def request_of(arguments: Namespace) -> Request:
    values = {}
    for assignment in arguments.set or ():
        name, equals, values[name] = assignment.partition("=")
        if not equals:
            raise InputError("--set takes NAME=VALUE")
    given = {name: value for name, value in vars(arguments).items() if value}
    values |= {name: given[name] for name in ("train_data", "checkpoint") if name in given}
    # Steps run in other folders, and reports/latest moves to the new run.
    if "python" in given:
        if not (found := shutil.which(given["python"])):
            raise InputError(f"--python {given['python']}: no such program")
        given["python"] = str(Path(found).absolute())
    if given.get("baseline", BEST) != BEST:
        given["baseline"] = str(Path(given["baseline"]).resolve())
    plain = (*VALUE_OPTIONS, "require_extras", "on_cpu")
    return Request(
        tuple(arguments.suites),
        str(Path.cwd()),
        only=tuple(arguments.only or ()),
        values=values,
        **{name: given[name] for name in plain if name in given},
    )
