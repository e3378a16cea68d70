from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SAVED_FORMS

from rscan.config import load_config
from tipc_common.errors import InputError

LITE = ROOT / "test_configs/rec_lite.yml"


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_config_as_saved(form):
    Path("c.yml").write_bytes(SAVED_FORMS[form](LITE.read_text()))
    assert load_config(Path("c.yml")).settings == load_config(LITE).settings


@given(st.from_regex(r"[0-9a-zé=:#, .]{1,12}", fullmatch=True).filter(lambda text: text != "null"))
def test_an_override_keeps_text_as_typed(text):
    assert (
        load_config(LITE, [f"Global.save_model_dir={text}"]).settings.Global.save_model_dir == text
    )


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=4))
def test_the_last_override_wins(values):
    options = [f"Global.epoch_num={value}" for value in values]
    assert load_config(LITE, options).settings.Global.epoch_num == values[-1]


@given(st.data())
def test_a_damaged_config_loads_or_is_refused(tmp_path_factory, data):
    lines = LITE.read_text().splitlines()
    at = data.draw(st.integers(0, len(lines) - 1))
    lines[at] = lines[at][: data.draw(st.integers(0, 40))] + data.draw(
        st.text("ab1-:[{&*\t ", max_size=4)
    )
    path = tmp_path_factory.mktemp("damaged") / "c.yml"
    path.write_text("\n".join(lines))
    try:
        assert load_config(path).spec.charset.classes > 2
    except InputError as error:
        assert str(error)


def test_an_override_of_the_length_reaches_every_copy():
    Path("c.yml").write_text(
        LITE.read_text().replace("    enc_out", "    max_text_length: 40\n    enc_out")
    )
    assert load_config(Path("c.yml"), ["Global.max_text_length=25"]).spec.max_length == 25


def test_only_a_typed_gpu_request_is_a_demand():
    full = ROOT / "test_configs/rec_full.yml"
    wishes = [
        load_config(full, o).gpu for o in ([], ["Global.use_gpu=True"], ["Global.use_gpu=False"])
    ]
    assert wishes == [None, True, False]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("Global.pretrained_modle=x", "Did you mean pretrained_model"),
        ("Globl.epoch_num=1", "Did you mean Global"),
        ("Global.epoch_num=two", "Global.epoch_num.*integer"),
        ("Global.epoch_num", "expected Key.sub=value"),
        ("Global.epoch_num.x=1", "plain value"),
        ("Train.dataset.transforms.9.x=1", "list index"),
        ("Architecture.Head.start_idx=37", "start_idx is 37.*makes it 91"),
        ("Architecture.Head.max_text_length=25", "max_text_length is 40"),
        ("Optimizer.lr.values=[0.1]", "one entry more"),
        ("Optimizer.lr.learning_rate=0.1", "from values"),
        ("Architecture.algorithm=CRNN", "RobustScanner"),
        ("Eval.dataset.transforms.0.DecodeImage.img_mode=RGB", "Train and Eval differ"),
    ],
)
def test_wrong_overrides(option, cause):
    with pytest.raises(InputError, match=cause):
        load_config(LITE, [option])


def test_a_mistake_in_the_file_names_its_line():
    Path("c.yml").write_text(LITE.read_text().replace("epoch_num", "epochs_num"))
    with pytest.raises(InputError, match=r"c.yml:4: Global.epochs_num"):
        load_config(Path("c.yml"))
