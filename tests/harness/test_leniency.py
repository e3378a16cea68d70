"""Near-ties apply only where they are declared, and excuse only their own row."""

import numpy as np
import pytest
from support import leave, leaving, red, write_suite

IDS = [f"i{n}" for n in range(40)]
GREEDY = {"decoding": {"logits": "greedy"}}


def logits(flipped):
    """Sample 0 has a near-tie at its first step. If it flips, its second step is another."""
    values = np.zeros((40, 2, 3), "f4")
    values[..., 0] = 5
    values[0, 0, 1] = 5.0001 if flipped else 4.9999
    values[0, 1, 2] = 50 if flipped else 0
    return values


def outputs(flipped, ids=IDS, wrong=(), declared=GREEDY, label="a"):
    wrong = {*wrong, 0} if flipped else set(wrong)
    rows = [(i, "a", "x" if n in wrong else "a", 0.9, n not in wrong) for n, i in enumerate(ids)]
    rows[0] = (ids[0], label, *rows[0][2:])
    leave(
        "a", {"acc": 1 - len(wrong) / 40}, rows, declared=declared, ids=ids, logits=logits(flipped)
    )


def record(harness, *checks, ids=IDS, **settings):
    outputs(False, ids)
    listed = [{"tensors": {"atol": 1e-3, **settings}}, {"samples": {"atol": 0}}, *checks]
    harness("golden", "update", write_suite({"a": leaving("a", checks=listed)}))


@pytest.mark.parametrize(
    ("setting", "declared", "code"),
    [({}, None, 1), ({}, GREEDY, 0), ({"decoding": "greedy"}, None, 0)],
)
def test_the_name_logits_widens_nothing(harness, setting, declared, code):
    record(harness, **setting)
    outputs(True, declared=declared)
    harness("run", "suite.yaml", code=code)


def test_a_tie_does_not_widen_a_metric_s_limit(harness):
    record(harness, {"metrics": {"names": ["acc"]}})
    outputs(True)
    harness("run", "suite.yaml", code=1)
    assert list(red()) == [("a", "metrics")]


def test_a_tie_excuses_neither_a_namesake_nor_its_own_label(harness):
    twins = ["i0", *IDS[:-1]]
    record(harness, ids=twins)
    for fault in ({"wrong": [1]}, {"label": "b"}):
        outputs(True, twins, **fault)
        harness("run", "suite.yaml", code=1)
        assert list(red()) == [("a", "samples")]


def test_a_tie_with_another_step_excuses_nothing_against_the_golden(harness):
    outputs(False)
    leave("b", ids=IDS, logits=logits(False))
    checks = [{"parity": {"step": "b", "atol": 1e-3}}, {"samples": {"atol": 0}}]
    harness("golden", "update", write_suite({"b": leaving("b"), "a": leaving("a", checks=checks)}))
    outputs(True)
    harness("run", "suite.yaml", code=1)
    assert list(red()) == [("a", "samples")]


def test_a_tie_never_lowers_a_baseline(harness):
    record(harness, {"no_worse": {"baseline": "b.csv"}})
    outputs(True)
    assert "updated 0" in harness("golden", "update", "suite.yaml").out


def test_the_name_lr_does_not_widen_a_stated_limit(harness):
    leave("a", curve="step,lr\n1,1\n")
    leave("b", curve="step,lr\n1,1.0000001\n")
    exact = {"curve": {"step": "a", "rtol": 0}}
    harness("run", write_suite({"a": leaving("a"), "b": leaving("b", checks=[exact])}), code=1)
