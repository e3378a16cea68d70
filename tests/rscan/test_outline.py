import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import IMAGES, MODEL, read_json, start

from rscan.engines.winograd.matrices import axis
from rscan.export import outline
from rscan.model.checkpoint import load_checkpoint, save_weights


@given(st.integers(1, 50), st.integers(1, 6))
def test_winograd_s_matrices_convolve_any_length(length, tile):
    signal, kernel = np.split(np.random.default_rng(length).normal(size=length + 3), [length])
    it = axis(length, tile)
    products = (it.into @ np.append(signal, 0)[it.sources]) * (it.for_kernel @ kernel)[:, None]
    expected = np.correlate(np.pad(signal, 1), kernel, "valid")
    np.testing.assert_allclose((it.back @ products).T.ravel()[:length], expected, atol=1e-4)


@pytest.fixture
def exports(monkeypatch):
    """The exports made so far, each of which gives other bytes."""
    made = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    monkeypatch.setattr(outline, "in_own_process", lambda *_: made.append(1) or bytes(made))
    return made


def test_the_cache_is_keyed_by_content_and_safe_to_damage_or_delete(exports):
    checkpoint = load_checkpoint(MODEL)
    spec = checkpoint.spec
    first = outline.outline_of(checkpoint, spec)
    save_weights("copy", checkpoint.weights, spec)
    assert outline.outline_of(load_checkpoint("copy"), spec) == first

    (entry,) = Path("cache/rscan").iterdir()
    entry.write_bytes(entry.read_bytes() + b"!")
    outline.outline_of(checkpoint, spec)
    shutil.rmtree("cache")
    Path("cache").write_text("no folder can be made here")
    outline.outline_of(checkpoint, spec)
    assert len(exports) == 3

    Path("cache").unlink()
    known = outline.outline_of(checkpoint, spec)
    checkpoint.weights["head.decoder.prediction.bias"][0] += 1e-6
    save_weights("copy", checkpoint.weights, spec)
    assert outline.outline_of(load_checkpoint("copy"), spec) != known
    assert outline.outline_of(load_checkpoint(MODEL), replace(spec, mask=False)) != known


def test_an_edit_of_the_source_is_never_served_from_the_cache(exports, monkeypatch):
    checkpoint = load_checkpoint(MODEL)
    Path("package/export").mkdir(parents=True)
    monkeypatch.setattr(outline, "__file__", "package/export/outline.py")
    for source in ("scale = 1", "scale = 2", "scale = 1"):
        Path("package/network.py").write_text(source)
        outline.outline_of(checkpoint, checkpoint.spec)
    assert len(exports) == 2


def test_a_second_predict_needs_no_paddle_and_agrees_with_eager(rscan, monkeypatch):
    word = IMAGES / "51.png"
    rscan("predict", word)
    rscan("predict", word, "--engine=eager", "--results=eager")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    printed, _ = start("rscan", "predict", word, "--results=quick").communicate()
    assert "onnxruntime" in printed
    assert " paddle" not in printed
    assert read_json("quick/runtime.json")["engine"] == "onnx"
    quick, eager = (np.load(f"{folder}/tensors.npz")["logits"] for folder in ("quick", "eager"))
    np.testing.assert_allclose(quick, eager, atol=1e-3)
