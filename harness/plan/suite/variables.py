"""The values that a suite's `{names}` stand for in one call."""

import glob

from harness.plan.model import Request
from harness.plan.suite.schema import SuiteFile
from tipc_common.errors import InputError

INPUT_FLAGS = {"train_data": "--train-data DIR", "checkpoint": "--checkpoint PREFIX"}


def suite_variables(file: SuiteFile, request: Request, suite: str) -> dict[str, str | list[str]]:
    mode = request.mode
    values: dict[str, str | list[str]] = {"mode": mode}
    values["run_device"] = "cpu" if request.device == "cpu" else "gpu"
    if request.data:
        values["data"] = str(request.path(request.data))
    elif request.placeholders:
        values["data"] = "DATA"
    values |= {name: by_mode[mode] for name, by_mode in file.vars.items() if mode in by_mode}
    for name in file.vars.keys() & request.values.keys():
        given = request.values[name]
        values[name] = given.split() if isinstance(values.get(name), list) else given
    for name, wanted in file.inputs.items():
        flag = INPUT_FLAGS.get(name, f"--set {name}=PATH")
        if mode not in wanted.modes:
            if name in request.values:
                raise InputError(f"{flag} is for --mode {' or '.join(wanted.modes)}")
            continue
        if name not in request.values and request.placeholders:
            values[name] = name.upper()
            continue
        if name not in request.values:
            raise InputError(f"{suite} needs {flag}. {wanted.help.strip()}")
        path = request.path(request.values[name])
        if not path.exists() and not any(path.parent.glob(f"{glob.escape(path.name)}.*")):
            raise InputError(f"{flag}: there is nothing at {path}. {wanted.help.strip()}")
        values[name] = str(path)
    return values
