"""The PyTorch reference, which shares no model code with Paddle's, as the project's own oracle."""

import numpy as np
import pytest
from PIL import Image
from support import IMAGES, MODEL, ROOT, engine, results

from rscan.config.spec import ModelSpec
from rscan.data.batches import load_batch
from rscan.data.images.preprocess import prepare
from rscan.data.sets import open_place
from rscan.model.checkpoint import load_checkpoint, save_weights
from rscan.model.seeded import seeded_weights

torch = pytest.importorskip("torch", reason="needs the `reference` extra")


def test_every_engine_and_five_training_steps_agree_with_the_reference(harness):
    harness("run", "align", "--require-extras")
    assert {row["status"] for row in results().values()} == {"passed"}


def test_the_golden_logits_are_the_reference_s():
    spec = load_checkpoint(MODEL).spec
    batch = load_batch(list(open_place(IMAGES)), spec)
    exact = engine("reference", MODEL, spec, precision="fp64").run(batch.images, batch.valid_ratio)
    golden = np.load(ROOT / "golden/lite/logits.npz")["logits"]
    np.testing.assert_allclose(golden, exact, rtol=0, atol=2e-3)


def test_the_full_size_model_agrees_with_the_reference():
    from rscan.reference.network import Reference
    from rscan.reference.weights import dump_weights

    spec = ModelSpec(max_length=6)
    shapes = {name: array.shape for name, array in dump_weights(Reference(spec)).items()}
    save_weights("full", seeded_weights(shapes), spec)
    batch = load_batch(open_place(IMAGES).records([0, 40]), spec)
    expected = engine("reference", "full", spec).run(batch.images, batch.valid_ratio)
    assert expected.std() > 0.5
    for name in ("eager", "onnx"):
        logits = engine(name, "full", spec).run(batch.images, batch.valid_ratio)
        np.testing.assert_allclose(logits, expected, rtol=0, atol=3e-3)


@pytest.mark.parametrize(("width", "fitted"), [(20, 48), (70, 104), (300, 160)])
def test_preprocessing_agrees_with_pytorch_s_bilinear_filter(width, fitted):
    pixels = np.asarray(Image.open(IMAGES / "51.png").convert("RGB").resize((width, 32)))
    images, ratios = prepare([pixels], ModelSpec())
    source = torch.tensor(pixels).permute(2, 0, 1)[None].double()
    expected = torch.nn.functional.interpolate(source, (48, fitted), mode="bilinear") / 127.5 - 1
    np.testing.assert_allclose(images[..., :fitted], expected, rtol=0, atol=1 / 127.5)
    assert (images[..., fitted:] == -1).all()
    assert ratios[0] == pytest.approx(fitted / 160)
