"""Against PaddleOCR's own outputs."""

import importlib.util

import numpy as np
import pytest
from support import SHARED, exported_engine, needs_shared, read_csv, read_json
from support import engine as from_checkpoint

from rscan.config import load_config
from rscan.config.spec import ModelSpec
from rscan.data.batches import load_batch
from rscan.data.sets import Dataset, ImageFiles
from rscan.evaluation.metrics import Comparison
from rscan.evaluation.reading import decode, read_set
from rscan.export.convert import export_model
from rscan.model.checkpoint import load_checkpoint, save_weights
from rscan.model.seeded import seeded_weights

pytestmark = needs_shared
ORACLE = SHARED / "oracle"
ENGINES = ["eager", "paddle", "onednn", "onnx", "winograd"]
ENGINES.append(
    pytest.param(
        "reference",
        marks=pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch"),
    )
)


def exported(prefix, spec, folder):
    export_model(prefix, spec, folder, onnx=True)

    def engine(name):
        if name in ("eager", "reference", "winograd"):
            return from_checkpoint(name.replace("winograd", "onnx"), prefix, spec)
        return exported_engine(name.replace("onednn", "paddle"), folder, onednn=name == "onednn")

    return engine


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    return exported(
        ORACLE / "lite", load_config(ORACLE / "lite.yml").spec, tmp_path_factory.mktemp("lite")
    )


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    save_weights(
        folder / "full", seeded_weights(read_json(ORACLE / "full_shapes.json")), ModelSpec()
    )
    return exported(
        folder / "full", load_config(SHARED / "paddleocr/rec_r31_robustscanner.yml").spec, folder
    )


def images(count=None):
    return Dataset(
        [ImageFiles([ORACLE / "images" / i for i in np.load(ORACLE / "lite.npz")["ids"][:count]])]
    )


def test_preprocessing():
    expected, batch = np.load(ORACLE / "lite.npz"), load_batch(list(images()), ModelSpec())
    np.testing.assert_allclose(batch.images[:4], expected["image"], rtol=0, atol=2e-7)
    np.testing.assert_allclose(batch.valid_ratio, expected["valid_ratio"], rtol=0, atol=1e-7)


@pytest.mark.parametrize("name", ENGINES)
def test_lite_logits_at_any_batch_size(lite, name):
    expected, engine = np.load(ORACLE / "lite.npz"), lite(name)
    for size in (1, 6, 43):
        logits = read_set(engine, images(), size, "logits").tensors()["logits"]
        np.testing.assert_allclose(logits, expected["logits"], rtol=0, atol=3e-3)
    texts, confidences, _ = zip(*decode(logits, engine.spec), strict=True)
    assert list(texts) == list(expected["texts"])
    np.testing.assert_allclose(confidences, expected["confidence"], atol=1e-3)


@pytest.mark.parametrize("name", ENGINES)
def test_full_size_logits_in_batches_of_three_and_one(full, name):
    logits = read_set(full(name), images(4), 3, "logits").tensors()["logits"]
    np.testing.assert_allclose(logits, np.load(ORACLE / "full.npz")["logits"], rtol=0, atol=3e-3)


def test_training_losses_and_gradient_norms(rscan, tmp_path):
    expected = read_json(ORACLE / "lite_training.json")
    lines = (ORACLE / "labels.txt").read_text().splitlines(keepends=True)
    (tmp_path / "first.txt").write_text("".join(lines[:16]))
    rscan(
        *(
            "train",
            "-c",
            ORACLE / "lite.yml",
            "--results",
            "out",
            "-o",
            "Eval=null",
            "Global.epoch_num=5",
        ),
        *(f"Global.pretrained_model={ORACLE}/lite", f"Train.dataset.data_dir={ORACLE}"),
        "Train.dataset.label_file_list=[first.txt]",
    )
    losses = [float(row["loss"]) for row in read_csv("out/curve.csv")]
    np.testing.assert_allclose(losses, expected["losses"], rtol=1e-3)
    from rscan.model.checkpoint import lstm_alias

    fingerprints, weights = np.load("out/tensors.npz"), load_checkpoint(ORACLE / "lite").weights
    for name, norm in expected["first_step_gradient_norms"].items():
        root_mean_square = fingerprints[f"gradient/{lstm_alias(name)}"][0]
        assert root_mean_square * weights[name].size ** 0.5 == pytest.approx(norm, rel=1e-3), name


def test_real_sets(lite):
    from rscan.data.sets import open_place
    from rscan.evaluation.scoring import evaluate
    from rscan.ranks import Ranks

    engine, comparison = lite("onnx"), Comparison.of(load_config(ORACLE / "lite.yml"))
    for name, expected in read_json(ORACLE / "lite_accuracy.json").items():
        metrics = evaluate(
            engine, open_place(SHARED / "data/test" / name), comparison, 8, Ranks()
        ).metrics
        assert metrics["samples"] == expected["samples"]
        assert abs(metrics["correct"] - expected["correct"]) <= 1


@pytest.mark.parametrize("name", ["rec_r31_robustscanner.yml", "rec_r31_robustscanner_tipc.yml"])
def test_paddleocr_configs_load_unchanged(name):
    assert load_config(SHARED / "paddleocr" / name).spec == ModelSpec()


def test_mmocr_label_forms_read_alike():
    from rscan.data.sets import Database, LabelFile

    toy = SHARED / "data/mmocr_toy"
    parts = [LabelFile(toy / name, toy / "imgs") for name in ("old_label.txt", "old_label.jsonl")]
    spaced, lines, database = (
        sorted((record.label, record.image().shape) for record in Dataset([part]))
        for part in (*parts, Database(toy / "imgs.lmdb"))
    )
    assert len(spaced) == 10
    assert spaced == lines == database
