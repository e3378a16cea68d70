"""Models of every shape: decoding, masking, export, and the second implementation."""

from dataclasses import replace

import numpy as np
import pytest
from support import engine, exported_engine

from rscan import runtime
from rscan.config.spec import ModelSpec
from rscan.export.convert import export_model
from rscan.model.checkpoint import load_checkpoint, save_weights
from rscan.model.seeded import seeded_weights

BASE = ModelSpec(
    "abc d", 7, channels=(4, 4, 6, 8, 8, 10), layers=(1, 2, 1, 1), key_width=6, max_width=64
)
SPECS = {
    "base": BASE,
    "encoded values, no mask": replace(BASE, encode_value=True, mask=False, hybrid_layers=1),
    "grey, odd size, last pool": replace(
        BASE, image_channels=1, height=30, max_width=70, last_stage_pool=True
    ),
}


def seeded_model(spec):
    runtime.start_paddle(gpu=False)
    from rscan.model.network import RobustScanner

    shapes = {name: array.shape for name, array in RobustScanner(spec).weights().items()}
    save_weights("model", seeded_weights(shapes), spec)
    shape = (5, spec.image_channels, spec.height, spec.max_width)
    images = np.random.RandomState(0).uniform(-1, 1, shape).astype(np.float32)
    return (
        engine("eager", "model", spec),
        images,
        np.float32([1, 0.3, 0.5, 0.8, 0.62]),
    )


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_every_engine_agrees_whatever_the_neighbours(spec, tmp_path):
    eager, images, ratios = seeded_model(spec)
    expected = np.concatenate([eager.run(images[[n]], ratios[[n]]) for n in range(5)])
    export_model("model", spec, tmp_path, onnx=True)
    exports = [exported_engine("paddle", tmp_path, onednn=onednn) for onednn in (True, False)]
    for one in (eager, exported_engine("onnx", tmp_path), *exports):
        np.testing.assert_allclose(one.run(images, ratios), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_the_reference_agrees(spec):
    pytest.importorskip("torch")
    eager, images, ratios = seeded_model(spec)
    reference = engine("reference", "model", spec, precision="fp64")
    np.testing.assert_allclose(
        eager.run(images, ratios), reference.run(images, ratios), rtol=0, atol=1e-3
    )


def test_stepwise_decoding_equals_teacher_forcing():
    eager, images, ratios = seeded_model(BASE)
    import paddle

    logits, charset = eager.run(images, ratios), BASE.charset
    targets = np.column_stack([np.full(5, charset.start), logits.argmax(-1)])
    taught = eager.network.loss(*map(paddle.to_tensor, (images, ratios, targets)))[1].numpy()
    live = charset.live_steps(logits)
    assert live.sum() > 5
    np.testing.assert_allclose(taught[live], logits[live], rtol=0, atol=1e-4)


@pytest.mark.parametrize("mask", [True, False])
def test_the_mask_hides_the_padding_if_asked_to(mask):
    eager, images, ratios = seeded_model(replace(BASE, mask=mask))
    gaze = eager.trace(images, ratios)[1]["position_attention"][0].reshape(5, 6, 16)
    assert (gaze[2, :, 8:].sum() < 1e-20) == mask
    assert gaze[2, :, 7].sum() > 0


def test_decoding_stops_when_the_batch_has_ended():
    eager, images, ratios = seeded_model(BASE)
    bias = eager.network.head.decoder.prediction.bias
    bias.set_value(np.eye(BASE.charset.classes, dtype=np.float32)[BASE.charset.end] * 1000)
    logits, layers = eager.trace(images, ratios)
    assert len(layers["fusion"]) == 1
    assert not logits[:, 1:].any()


def test_generated_names_are_those_that_paddleocr_resumes_by():
    runtime.start_paddle(gpu=False)
    from rscan.model.network import RobustScanner

    state = RobustScanner(
        ModelSpec(channels=(8, 16, 24, 32, 64, 64), layers=(1, 1, 1, 1))
    ).state_dict()
    seen_in_paddleocr = {
        "backbone.block2.0.downsample.0.weight": "conv2d_5.w_0",
        "backbone.bn5.bias": "batch_norm2d_19.b_0",
        "head.encoder.layer.weight": "conv2d_20.w_0",
        "head.decoder.position_decoder.position_aware_module.rnn.weight_hh_l1": "lstm_cell_3.w_1",
        "head.decoder.prediction.weight": "linear_1.w_0",
    }
    assert {name: state[name].name for name in seen_in_paddleocr} == seen_in_paddleocr


def test_winograd_convolutions_agree_at_odd_sizes_too():
    channels = 4, 128, 128, 129, 128, 130
    wide = replace(BASE, channels=channels, height=38, max_width=52, last_stage_pool=True)
    _, images, ratios = seeded_model(wide)
    weights = load_checkpoint("model").weights
    weights["backbone.bn4._variance"] *= 1e-4  # so that the norm's epsilon counts
    weights["backbone.bn4.weight"] *= 1e-2
    save_weights("model", weights, wide)
    eager = engine("eager", "model", wide)
    fast = engine("onnx", "model", wide)
    many = np.resize(np.arange(len(images)), 9)[::-1]  # enough to be read in two halves
    halved = fast.run(images[many], ratios[many])
    np.testing.assert_allclose(halved, fast.run(images, ratios)[many], rtol=0, atol=1e-4)
    assert not any(kernel.shape[2:] == (3, 3) for kernel in fast.kernels.values())
    np.testing.assert_allclose(
        fast.run(images, ratios), eager.run(images, ratios), rtol=0, atol=1e-3
    )
