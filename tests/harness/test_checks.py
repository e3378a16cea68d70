"""Each comparison passes when it should, and fails when it should."""

from dataclasses import replace
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pytest
from support import python_step, results, write_suite

from benchmarks.power import firing_rates
from harness.checks.arrays.curve import compare_curve
from harness.compare import samples as tables
from harness.compare import statistics
from harness.compare.arrays import compare_values
from harness.compare.fingerprints import compare_fingerprints
from harness.probe.fingerprint import fingerprint
from harness.testing import assert_matches_golden
from harness.text.greedy import compare_decoding
from harness.verdict import Uncheckable
from tipc_common.results.tables import Samples

IDS = [f"s{n}" for n in range(20)]


def decoded(ours, golden, atol):
    return compare_decoding("logits", ours, golden, atol, ids=IDS)[0]


def logits(lead=3.0):
    """Token 0 wins every step, and token 1 is `lead` behind at step 2."""
    values = np.zeros((20, 4, 3))
    values[..., 0], values[:, 1, 1] = 5, 5 - lead
    return values


def flipped(golden, rows):
    ours = golden.copy()
    ours[rows, 1, :2] = golden[rows, 1, 1::-1]
    ours[rows, 2:] = 9
    return ours


def test_drift_names_the_sample_the_step_and_the_size():
    ours = logits()
    ours[4, 2, 1] += 0.03
    assert decoded(ours, logits(), 0.04).status == "passed"
    verdict = decoded(ours, logits(), 0.003)
    assert (verdict.status, verdict.observed) == ("failed", pytest.approx(0.03))
    assert "s4, step 3: error 0.03, which is 10 times the limit of 0.003" in verdict.message


def test_a_flip_at_a_tie_ends_that_sample_s_comparison():
    verdict = decoded(flipped(logits(0.001), [7]), logits(0.001), 0.003)
    assert (verdict.status, verdict.detail["ties"]) == ("passed", ["s7"])


def test_other_flips_too_many_ties_and_drift_before_a_tie_fail():
    clear = logits(0.005)
    ours = clear.copy()
    ours[7, 1, :2] += [-0.0026, 0.0026]
    assert "Another token wins" in decoded(ours, clear, 0.003).message
    tied = logits(0.001)
    drifted = flipped(tied, [7])
    drifted[7, 0, 2] = 1
    for given, golden in ((ours, clear), (flipped(tied, [1, 2]), tied), (drifted, tied)):
        assert decoded(given, golden, 0.003).status == "failed"


@pytest.mark.parametrize(
    ("ours", "golden"), [([np.nan], [np.nan]), ([1], [np.nan]), ([1, 1], [1]), ([], [1])]
)
def test_nothing_sound_to_compare(ours, golden):
    with pytest.raises(Uncheckable):
        compare_values("x", np.array(ours), np.array(golden), 1)


def test_infinities_agree_only_with_their_equals():
    mask = np.array([0, -np.inf, np.inf])
    assert compare_values("x", mask, mask, 0).status == "passed"
    for ours in ([0, np.inf, np.inf], [0, -1e308, np.inf], [np.inf, -np.inf, np.inf]):
        assert compare_values("x", np.array(ours), mask, 1e9, rtol=1).status == "failed"


def test_no_tolerance_is_no_pass():
    assert compare_values("x", np.ones(1), np.ones(1), None).status == "failed"
    assert compare_fingerprints({"a": np.ones(1)}, {"a": np.ones(1)}, None).status == "failed"


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a[::-1],
        lambda a: a.T,
        lambda a: np.roll(a, 8),
        lambda a: a + 0.01,
        lambda a: a * 1.01,
    ],
)
def test_fingerprints_notice_permuted_and_shifted_values(change):
    values = np.random.RandomState(0).rand(64, 64).astype(np.float32)
    golden = dict.fromkeys("abc", fingerprint(values))
    changed = fingerprint(change(values))
    verdict = compare_fingerprints({"a": golden["a"], "b": changed, "c": changed * 2}, golden, 1e-3)
    assert (verdict.status, verdict.place) == ("failed", "b")


def test_curves():
    golden = {"step": [1.0, 2, 3], "loss": [3.0, 2, 1]}
    assert compare_curve("loss", golden, golden, 0).status == "passed"
    assert (
        compare_curve("loss", {**golden, "loss": np.array([3, 2.1, 5])}, golden, 1e-3).place
        == "loss at step 2"
    )
    with pytest.raises(Uncheckable, match="2 steps"):
        compare_curve("loss", {name: column[:2] for name, column in golden.items()}, golden, 1)


def test_error_against_the_exact_values(harness):
    def step(error, *checks):
        code = f"import numpy; numpy.savez(out / 'tensors.npz', logits=numpy.zeros(4) + {error})"
        return python_step(code, checks=list(checks))

    ratio = {"error_ratio": {"exact": "exact", "yardstick": "one"}}
    write_suite({"exact": step(0), "one": step(1), "two": step(2, ratio), "four": step(4, ratio)})
    harness("run", "suite.yaml", code=1)
    found = [results()[name, "error_ratio"]["status"] for name in ("two", "four")]
    assert found == ["passed", "failed"]


def test_wilson_interval():
    assert statistics.wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert statistics.wilson(1, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def samples(wrong):
    rows = [
        (f"{n % 50}", f"w{n}", "?" if n in wrong else f"w{n}", 0.5, n not in wrong)
        for n in range(100)
    ]
    return Samples(*map(list, zip(*rows, strict=True)))


def test_exact_tests_match_their_definitions():
    for wrong, right in product((0, 1, 7, 60, 900), repeat=2):
        tail = sum(comb(wrong + right, heads) for heads in range(right + 1))
        assert statistics.paired_p(wrong, right) == pytest.approx(tail / 2 ** (wrong + right))
    tail = sum(comb(50, k) * comb(40, 66 - k) for k in range(26, 31)) / comb(90, 66)
    assert statistics.unpaired_p((36, 40), (30, 50)) == pytest.approx(tail)


def test_the_paired_test_is_exact_and_lists_the_words():
    assert tables.no_worse(samples(range(4)), samples([]), 0.05).status == "passed"
    verdict = tables.no_worse(samples(range(5)), samples([]), 0.05)
    assert (verdict.status, verdict.observed) == ("failed", pytest.approx(1 / 32))
    assert "a drop of 5.0% would show. Newly wrong: 'w0' as '?'" in verdict.message
    assert tables.no_worse(samples(range(5)), samples(range(90, 95)), 0.05).status == "passed"
    with pytest.raises(Uncheckable):
        tables.no_worse(samples([]), samples([]).take(range(99)), 0.05)
    assert tables.no_worse(samples([]), samples(range(100)), 0.05).status == "skipped"


def test_the_paired_test_keeps_its_false_alarm_rate_and_beats_the_unpaired():
    assert firing_rates(647, 0, trials=2000)[0] <= 0.05
    paired, unpaired = firing_rates(647, 0.03, trials=2000)
    assert paired > 0.9 > 0.5 > unpaired


def test_samples_must_agree_except_at_ties():
    assert tables.compare_samples(samples([3]), samples([]), 1e-3, ()).status == "failed"
    assert tables.compare_samples(samples([3]), samples([]), 1e-3, {3}).status == "passed"
    surer = replace(samples([]), confidences=[0.6] * 100)
    assert tables.compare_samples(surer, samples([]), 1e-3, ()).status == "failed"


def test_identical_and_retains(harness):
    def step(value, *checks):
        return python_step(
            f"(out / 'metrics.json').write_text(json.dumps(dict(acc={value})))", checks=list(checks)
        )

    checks = {"identical": {"step": "a", "files": ["metrics.json"]}}, {"retains": {"step": "a"}}
    write_suite(
        {
            "a": step(0.8),
            "same": step(0.8, *checks),
            "near": step(0.795, *checks),
            "far": step(0.79, *checks),
        }
    )
    harness("run", "suite.yaml", code=1)
    red = [key for key, row in results().items() if row["status"] == "failed"]
    assert red == [("near", "identical to a"), ("far", "identical to a"), ("far", "retains")]


def test_the_pytest_helper(monkeypatch):
    with pytest.raises(AssertionError, match="missing"):
        assert_matches_golden({"x": [1.0]}, "g.npz", atol=0.1)
    assert not Path("g.npz").exists()
    with monkeypatch.context() as patch:
        patch.setenv("TIPC_UPDATE_GOLDENS", "1")
        assert_matches_golden({"x": [1.0]}, "g.npz", atol=0.1)
        with pytest.raises(AssertionError, match="NaN"):
            assert_matches_golden({"x": [np.nan]}, "g.npz", atol=0.1)
    assert_matches_golden({"x": [1.05]}, "g.npz", atol=0.1)
    with pytest.raises(AssertionError, match="2 times the limit"):
        assert_matches_golden({"x": [1.2]}, "g.npz", atol=0.1)
