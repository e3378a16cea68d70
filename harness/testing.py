"""For pytest: hold arrays against a golden file, with the harness's own comparison."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from harness.checks.tensors import check_comparable, compare_tensor
from harness.checks.verdict import FAILED, Uncheckable
from tipc_common import atomic
from tipc_common.arrays import npz_bytes

UPDATE_VARIABLE = "TIPC_UPDATE_GOLDENS"


def _problems(
    arrays: Mapping[str, np.ndarray], golden: Path, atol: float, most_ties: float
) -> list[str]:
    if not golden.exists():
        return [f"it is missing; set {UPDATE_VARIABLE}=1 to record it"]
    with np.load(golden, allow_pickle=False) as archive:
        expected = dict(archive)
    ids = [str(sample) for sample in expected.pop("ids", ())]
    if arrays.keys() != expected.keys():
        return [f"it holds {sorted(expected)}, not {sorted(arrays)}"]
    problems = []
    for name, array in arrays.items():
        try:
            verdict = compare_tensor(name, array, expected[name], atol, ids, most_ties)
            problems += [f"{name}: {verdict.message}"] * (verdict.status == FAILED)
        except Uncheckable as reason:
            problems.append(str(reason))
    return problems


def assert_matches_golden(
    arrays: Mapping[str, Any], golden: str | os.PathLike[str], atol: float, most_ties: float = 0.05
) -> None:
    """Fail unless every array is within `atol` of the one of its name in the `.npz` file.

    With TIPC_UPDATE_GOLDENS=1, a missing or differing file is written instead.
    """
    __tracebackhide__ = True
    given = {name: np.asarray(array) for name, array in arrays.items()}
    try:
        if not given:
            raise Uncheckable("there are no arrays to compare")
        for name, array in given.items():
            check_comparable(name, array, array)
    except Uncheckable as reason:
        raise AssertionError(str(reason)) from None
    problems = _problems(given, Path(golden), atol, most_ties)
    if problems and os.environ.get(UPDATE_VARIABLE) == "1":
        atomic.write_bytes(Path(golden), npz_bytes(given))
    elif problems:
        raise AssertionError(f"{golden}: " + "\n".join(problems))
