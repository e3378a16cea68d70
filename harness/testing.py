"""For pytest: hold arrays against a golden file, with the harness's own `tensors` check."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.checks.arrays.base import record_arrays
from harness.checks.arrays.tensors import Tensors
from harness.checks.context import Context, Outputs
from harness.probe.values import flattened
from harness.verdict import FAILED, Uncheckable
from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.results import IDS
from tipc_common.results.arrays import archive_of
from tipc_common.results.reader import Declarations

UPDATE_VARIABLE = "TIPC_UPDATE_GOLDENS"


def _context(values: Mapping[str, Any]) -> Context:
    pairs = [pair for name, value in values.items() for pair in flattened(str(name), value)]
    if not pairs:
        raise Uncheckable("there are no arrays to compare")
    arrays = dict(pairs)
    if len(arrays) < len(pairs):
        raise Uncheckable("two values have one name, once nested keys are joined by /")
    outputs = Outputs("the test", Path(os.devnull), {})
    outputs.declared = Declarations()
    outputs.archive = archive_of("the test", arrays)
    return Context(outputs)


def _problems(checks: list[Tensors], context: Context, golden: Path) -> list[str]:
    if not golden.exists():
        return ["it is missing"]
    try:
        stored = context.golden(golden).archive.arrays
    except InputError as error:
        return [str(error)]
    given = context.results.archive.arrays
    if stored.keys() != given.keys():
        return [f"it holds {sorted(stored)}, not {sorted(given)}"]
    verdicts = (verdict for check in checks for verdict in check.verdicts(context))
    return [f"{v.check}: {v.message}" for v in verdicts if v.status == FAILED]


def assert_matches_golden(
    arrays: Mapping[str, Any],
    golden: str | os.PathLike[str],
    atol: float = 0.0,
    most_ties: float = 0.05,
    *,
    rtol: float = 0.0,
    decoding: Mapping[str, str] = {},
) -> None:
    """Fail unless every value is within `atol + rtol * |expected|` of the `.npz` file's.

    `decoding={"logits": "greedy"}` allows near-ties in that array. With TIPC_UPDATE_GOLDENS=1, a
    missing or differing file is written instead.
    """
    __tracebackhide__ = True
    path = Path(golden)
    try:
        context = _context(arrays)
        names = [name for name in context.results.archive.arrays if name != IDS] or [IDS]
        if unknown := decoding.keys() - set(names):
            raise Uncheckable(f"decoding names {min(unknown)}, which is not among the arrays")
        settings = {"golden": path, "atol": atol, "rtol": rtol, "most_ties": most_ties}
        checks = [
            Tensors.model_validate(settings | {"name": name, "decoding": decoding.get(name)})
            for name in names
        ]
        problems = _problems(checks, context, path)
        if problems and os.environ.get(UPDATE_VARIABLE) == "1":
            with atomic.replacing(path) as draft:
                record_arrays(context.results.archive, names, draft)
            return
    except Uncheckable as reason:
        raise AssertionError(str(reason)) from None
    if problems:
        advice = f"To record these values, set {UPDATE_VARIABLE}=1"
        raise AssertionError(f"{golden}: " + "\n".join([*problems, advice]))
