"""`reference recipe`, which trains the bundled models."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import IMAGES, MODEL

from rscan.data.images.decode import decode_image
from rscan.data.images.preprocess import prepare
from rscan.data.synth import Renderer
from rscan.data.synth.documents import DocumentTexts
from rscan.data.synth.fonts import load_faces
from rscan.data.synth.texts import RandomTexts, load_words
from rscan.model.checkpoint import load_checkpoint
from tipc_common.errors import InputError

torch = pytest.importorskip("torch")

from rscan.reference import recipe  # noqa: E402
from rscan.reference.network import Reference  # noqa: E402
from rscan.reference.recipe.growing import start_from  # noqa: E402
from rscan.reference.recipe.optimisers import orthogonalised  # noqa: E402
from rscan.reference.recipe.shards import column_loss  # noqa: E402
from rscan.reference.recipe.winograd import WinogradConv  # noqa: E402

STAGE = "reference", "recipe", "-c", "reader", "--from=lite", "--documents", "--steps=2"


def test_a_stage_that_was_cut_off_ends_as_an_unbroken_one(rscan, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(recipe, "SAVE_EVERY", 1)
    rscan(*STAGE, "--out=whole")
    with monkeypatch.context() as patch:
        patch.setattr(recipe, "save_weights", lambda *_: (_ for _ in ()).throw(InputError("cut")))
        rscan(*STAGE, "--out=resumed", code=2)
    for other in ("--seed=5", "--steps=3", "--rate=0.1", "--street"):
        assert other.partition("=")[0] in rscan(*STAGE, "--out=resumed", other, code=2).err
    assert "going on after step 1" in "".join(rscan(*STAGE, "--out=resumed"))
    assert Path("resumed.pdparams").read_bytes() == Path("whole.pdparams").read_bytes()
    assert not Path("resumed.progress").exists()
    assert "exists; name a new" in rscan(*STAGE, "--out=whole", code=2).err
    read = "predict", IMAGES / "51.png", "--engine=eager", "-o", "Global.pretrained_model=whole"
    assert "Predicts of" in rscan(*read).out


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ("--out=file/model", "cannot write into file"),
        ("--out=folder", "is a folder"),
        ("--words=chinese.txt", "chinese.txt: label '你好' has no character"),
    ],
)
def test_what_would_stop_a_stage_later_stops_it_before_its_first_step(rscan, mistake, told):
    Path("file").touch()
    Path("folder").mkdir()
    Path("chinese.txt").write_text("word\n你好\n", encoding="utf-8")
    refusal = rscan(*STAGE, "--out=model", mistake, code=2)
    assert told in refusal.err
    assert "step 2/2" not in "".join(refusal)


def test_a_short_model_is_taught_only_the_texts_that_it_can_hold(rscan):
    short = "reference", "recipe", "-c", "lite", "-o", "Global.max_text_length=8"
    told = rscan(*short, "--documents", "--out=model", "--steps=2", "--batch=16")
    assert "step 2/2" in "".join(told)


def test_a_learner_s_limit_changes_only_the_words_that_pass_it():
    free = Renderer(load_faces(), DocumentTexts(load_words()), seed=0)
    limited = replace(free, learner=replace(load_checkpoint(MODEL).spec, max_length=8))
    pairs = [(free.sample(index), limited.sample(index)) for index in range(40)]
    assert max(len(text) for (_, text), _ in pairs) > 6
    for (image, text), (limited_image, limited_text) in pairs:
        assert len(limited_text) <= 6
        assert np.array_equal(image, limited_image) == (len(text) <= 6)
    with pytest.raises(InputError, match="hardly any text fits"):
        replace(limited, texts=RandomTexts("a", 7, 9)).sample(0)


def test_a_training_from_scratch_repeats(rscan):
    for name in ("a", "b"):
        rscan("reference", "recipe", "-c", "lite", "--out", name, "--steps=2", "--batch=2")
    assert Path("a.pdparams").read_bytes() == Path("b.pdparams").read_bytes()


def test_a_loss_that_is_not_finite_names_its_step_and_saves_nothing(rscan, monkeypatch):
    factors = iter([1, float("nan"), 1])
    loss = Reference.loss
    monkeypatch.setattr(Reference, "loss", lambda *given: loss(*given) * next(factors))
    told = rscan(*STAGE, "--steps=3", "--batch=2", "--out=model", code=1)
    assert "the loss is nan at step 2" in told.err
    assert not list(Path().glob("model*"))


def test_the_column_loss_is_nought_for_columns_that_spell_the_text():
    spec = load_checkpoint(MODEL).spec
    charset = spec.charset
    targets = torch.tensor([charset.encode(text, 6) for text in ("00", "a~b")])
    blank, a, b = -1, charset.ids["a"], charset.ids["b"]
    spelt = torch.tensor([[0, blank, 0, 0], [a, charset.unknown - 1, blank, b]]) + 1
    features = 50.0 * torch.nn.functional.one_hot(spelt, charset.classes).mT[:, :, None]
    guide = torch.nn.Identity()
    assert column_loss(guide, features, targets, spec) < 1e-6
    assert column_loss(guide, features, targets.flip(0), spec) > 10


def test_widening_changes_no_answer():
    checkpoint = load_checkpoint(MODEL)
    wide = replace(checkpoint.spec, channels=(9, 11, 30, 50, 104, 104, 104), key_width=56)
    words = [decode_image((IMAGES / name).read_bytes()) for name in ("00.png", "51.png")]
    images, ratios = map(torch.tensor, prepare(words, wide))
    logits = []
    for spec in (checkpoint.spec, wide):
        network = Reference(spec).eval()
        start_from(network, checkpoint)
        with torch.no_grad():
            logits.append(network.read(network.backbone(images), ratios))
    np.testing.assert_allclose(*logits, atol=1e-3)
    with pytest.raises(InputError, match="is wider than the config's model"):
        start_from(Reference(replace(wide, key_width=40)), checkpoint)


@pytest.mark.parametrize("size", [(4, 32), (8, 32), (6, 40), (5, 7), (1, 1)])
def test_winograd_s_method_gives_a_convolution_and_its_gradients(size):
    torch.manual_seed(0)
    layer = WinogradConv(5, 7, 3, padding=1)
    x = torch.randn(3, 5, *size, requires_grad=True)
    found, expected = (
        (y, *torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()]))
        for y in (layer(x), torch.nn.Conv2d.forward(layer, x))
    )
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("rank", [1, 8, 160])
def test_an_update_has_no_singular_value_far_above_one(rank):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(torch.randn(160, rank) @ torch.randn(rank, 1440)))
    assert 0.6 < values[: (rank + 1) // 2].min() <= values.max() < 1.3
