"""Parsed arguments to what the user asked for."""

import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from harness.plan import usual_mode
from harness.plan.model import ALL_MODES, BENCHMARK, BEST, VALUE_OPTIONS, WHOLE_INFER, Request
from tipc_common.errors import InputError


def interpreter_at(given: str) -> str:
    if not (found := shutil.which(given)):
        raise InputError(f"--python {given}: no such program")
    return str(Path(found).absolute())


def _suites_and_mode(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """TIPC's drivers take CONFIG MODE, and benchmark_train a case after that."""
    modes = {mode: mode for mode in ALL_MODES} | {"paddle2onnx_infer": WHOLE_INFER}
    for at, word in list(enumerate(words))[1:]:
        if word in modes and not Path(word).is_file():
            rest = words[at + 1 :]
            if len(rest) > (word == BENCHMARK):
                hint = "; CUDA_VISIBLE_DEVICES picks the GPU" if rest[0].isdecimal() else ""
                raise InputError(f"{rest[-1]} cannot follow the mode {word}{hint}")
            return words[:at], dict(zip(("mode", "case"), (modes[word], *rest), strict=False))
    return words, {}


def request_of(arguments: Namespace) -> Request:
    values = {}
    for assignment in arguments.set or ():
        name, equals, values[name] = assignment.partition("=")
        if not equals:
            raise InputError("--set takes NAME=VALUE")
    given = {name: value for name, value in vars(arguments).items() if value}
    values |= {name: given[name] for name in ("train_data", "checkpoint") if name in given}
    suites, after_suites = _suites_and_mode(arguments.suites)
    for name, value in after_suites.items():
        if given.setdefault(name, value) != value:
            raise InputError(f"--{name} {given[name]} contradicts {value}")
    if "case" in given and given.setdefault("mode", BENCHMARK) != BENCHMARK:
        raise InputError(f"--case is for --mode {BENCHMARK}")
    # Steps run in other folders, and reports/latest moves to the new run.
    if "python" in given:
        given["python"] = interpreter_at(given["python"])
    if given.get("baseline", BEST) != BEST:
        given["baseline"] = str(Path(given["baseline"]).resolve())
    if "against" in given:
        from harness.run.against import commit_of

        given["against"] = commit_of(given["against"], Path.cwd())
    plain = (*VALUE_OPTIONS, "require_extras", "on_cpu")
    request = Request(
        tuple(suites),
        str(Path.cwd()),
        only=tuple(arguments.only or ()),
        values=values,
        **{name: given[name] for name in plain if name in given},
    )
    return request if "mode" in given else replace(request, mode=usual_mode(request))
