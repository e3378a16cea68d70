"""Values as other models have them, in a suite and in the pytest helper."""

import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import leave, leaving, scored, write_suite

from harness.checks.context import Outputs
from harness.compare.arrays import compare_values
from harness.testing import assert_matches_golden


def record(values, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIPC_UPDATE_GOLDENS", "1")
        assert_matches_golden(values, "g.npz", **options)


def halves(*values):
    return np.array(values, ml_dtypes.bfloat16)


PAIRS = {
    "mask": ([0, -np.inf], [0, np.inf]),
    "empty": (np.zeros((0, 4)), np.zeros((1, 4))),
    "ragged": ([[1.0], [2.0, 3.0]], [[1.0], [2.0, 3.5]]),
    "ragged arrays": ([np.ones(1), np.ones(2)], [np.ones(1), np.ones(2), np.ones(1)]),
    "bfloat16": (halves(1, 2), halves(1, 2.03125)),
    "integers": ([2**60, 1], [2**60 + 1, 1]),
    "booleans": ([True], [False]),
    "strings": (["cat", "dog"], ["cat", "dogs"]),
    "scalar": (1.0, 1.1),
    "complex": ([1j], [-1j]),
    "nested": ({"a": {"b": [1.0], "c": None}}, {"a": {"b": [1.0], "c": [1.0]}}),
    "column-major": (np.asfortranarray(np.eye(2, 3)), np.eye(3, 2).reshape(2, 3)),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_each_kind_of_value_equals_itself_and_no_other(kind):
    value, other = PAIRS[kind]
    record({"x": value})
    assert_matches_golden({"x": value}, "g.npz")
    with pytest.raises(AssertionError):
        assert_matches_golden({"x": other}, "g.npz", atol=0.01)


@pytest.mark.parametrize("key", ["ids", "file", "allow_pickle", "a/b c.npy"])
def test_any_key(key):
    record({key: [1, 2], "x": [0.5, 1.5]})
    assert_matches_golden({key: [1, 2], "x": [0.5, 1.5]}, "g.npz")
    with pytest.raises(AssertionError):
        assert_matches_golden({key: [1, 3], "x": [0.5, 1.5]}, "g.npz")


def test_rtol():
    record({"x": [1000.0, 1.0]})
    assert_matches_golden({"x": [1000.5, 1.0]}, "g.npz", rtol=1e-3)
    with pytest.raises(AssertionError, match=r"index \[1\]"):
        assert_matches_golden({"x": [1000.0, 1.5]}, "g.npz", rtol=1e-3)


def test_framework_tensors():
    torch = pytest.importorskip("torch")
    from rscan.runtime import start_paddle

    start_paddle(gpu=False)
    import paddle

    record({"x": np.float32([1, 2]), "half": halves(1, 2)})
    ours = torch.tensor([1.0, 2], requires_grad=True)
    assert_matches_golden({"x": ours, "half": ours.bfloat16()}, "g.npz")
    theirs = paddle.to_tensor([1.0, 2], stop_gradient=False)
    assert_matches_golden({"x": theirs, "half": theirs.astype("bfloat16")}, "g.npz")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"?", "cannot be read"),
    ],
)
def test_an_unreadable_golden_is_named_as_such(content, cause):
    Path("g.npz").write_bytes(content)
    with pytest.raises(AssertionError, match=cause):
        assert_matches_golden({"x": [1]}, "g.npz")


@pytest.mark.parametrize(("rows", "code"), [([2, 0, 1], 0), ([2, 1, 0], 1)])
def test_parity_matches_rows_by_id(harness, rows, code):
    logits = np.eye(3)
    samples = scored([1], 3)
    leave("a", samples=samples, ids=["a", "b", "c"], logits=logits)
    leave("b", samples=samples[::-1], ids=["c", "a", "b"], logits=logits[rows])
    checks = [{"parity": {"step": "a", "atol": 0}}, {"samples": {"step": "a"}}]
    harness("run", write_suite({"a": leaving("a"), "b": leaving("b", checks=checks)}), code=code)


def test_an_array_is_never_held_whole():
    np.savez("tensors.npz", x=np.ones(25_000_000, "f4"))
    stored = Outputs("", Path(), {}).archive.arrays["x"]
    tracemalloc.start()
    assert compare_values("x", stored, stored, 0).status == "passed"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000_000


def test_the_report_of_a_classifier_says_nothing_of_words(harness):
    rows = [(n, "cat", "dog" if n < 3 else "cat", 0.9, n >= 3) for n in range(30)]
    leave("a", {"acc": 0.9, "samples": 30}, rows)
    harness("run", write_suite({"a": leaving("a")}))
    page = Path("reports/latest/report.html").read_text()
    body = page[page.index("<body>") :].lower()
    assert "cat → dog" in body
    assert not [word for word in (">misread", "length of label", "<del>", " word") if word in body]
