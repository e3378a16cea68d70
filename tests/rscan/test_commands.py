"""eval, predict, export and infer with the bundled models."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import IMAGES, LITE, MODEL, ROOT, read_csv, read_json

from rscan import api
from rscan.cli import main
from tipc_common.errors import InputError

MARKET = IMAGES / "51.png"


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    words = ["export", *LITE, f"Global.save_inference_dir={folder}", "--precision", "int8"]
    assert main([str(word) for word in words]) == 0
    return folder


def scored(rscan, export, lines, *options, code=0):
    shutil.copy(MARKET, "a.png")
    Path("labels.txt").write_text("".join(f"{line}\n" for line in lines))
    chosen = ("--export", export, "--engine", "onnx", "--data", ".", "--results", "out")
    return rscan("eval", *LITE, *options, *chosen, code=code)


def test_eval_by_default_takes_the_fastest_engine_and_prints_paddleocr_s_lines(rscan):
    printed = rscan("eval", *LITE, "--results", "out").out
    expected = read_json(ROOT / "golden/lite/metrics.json")
    assert f"acc:{expected['acc']}\n" in printed
    assert re.search(r"norm_edit_dis:0\.\d+\n.*fps:\d", printed)
    assert read_json("out/runtime.json")["engine"] == "onnx"


def test_labels_are_scored_as_they_are_and_round_trip(rscan, export):
    labels = ["MARKET!", "Market" + "x" * 40, "=1+1", "<script>", "007", "NA", "null", 'é"a,b']
    scored(rscan, export, [f"a.png\t{label}" for label in labels])
    rows = read_csv("out/samples.csv")
    assert [row["label"] for row in rows] == labels
    assert [row["correct"] for row in rows] == ["True"] + ["False"] * 7
    assert read_json("out/metrics.json")["acc"] == 1 / 8


def test_corrupt_images_are_named_and_nothing_is_scored(rscan, export):
    Path("out").mkdir()
    Path("out/metrics.json").write_text('{"acc": 1}')
    for number in range(9):
        Path(f"bad{number}.jpg").write_text("?")
    error = scored(
        rscan, export, ["a.png\tMarket", *(f"bad{n}.jpg\tx" for n in range(9))], code=2
    ).err
    assert "9 of 10" in error
    assert all(f"bad{number}.jpg" in error for number in range(9))
    assert not Path("out/metrics.json").exists()


def test_labels_that_the_filter_would_empty(rscan, export):
    assert "unfiltered" in scored(rscan, export, ["a.png\tMarket"] * 24 + ["a.png\t?!"]).out
    assert read_json("out/metrics.json")["correct"] == 24
    assert "Metric.is_filter" in scored(rscan, export, ["a.png\t?!"] * 3, code=2).err


def test_predict_needs_only_an_image_and_can_draw_attention(rscan):
    printed = rscan("predict", MARKET, "--attention", "drawn").out
    assert re.search(rf"Predicts of {MARKET}:\('Market', (0\.9\d*|1\.0)\)", printed)
    assert Image.open("drawn/0001-51.png").height > 7 * 70


def test_predict_with_a_config_writes_paddleocr_s_listing(rscan):
    rscan(
        "predict",
        *LITE,
        f"Global.infer_img={MARKET}",
        "Global.save_res_path=a=b/read.txt",
        "Global.max_text_length=25",
    )
    assert Path("a=b/read.txt").read_text().split("\t")[:2] == [str(MARKET), "Market"]


@pytest.mark.parametrize(
    "flags", [[], ["--use_onnx=True"], ["--use_onnx=True", "--precision=int8"]]
)
def test_infer_takes_paddleocr_s_flags(rscan, export, flags):
    agreeing = ["--rec_char_dict_path=./ppocr/utils/dict90.txt", "--rec_image_shape=3,48,48,160"]
    agreeing += ["--use_space_char=False", "--rec_algorithm=RobustScanner", "--cpu_threads=1"]
    agreeing += ["--benchmark=True", "--save_log_path=logs", "--results=out"]
    rscan("infer", f"--rec_model_dir={export}", f"--image_dir={MARKET}", *agreeing, *flags)
    assert "('Market'," in Path("logs/infer.log").read_text()
    assert np.load("out/tensors.npz")["logits"].shape == (1, 40, 92)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rec_image_shape=3,32,320"], "contradicts"),
        (["--use_space_char=True"], "contradicts"),
        (["--rec_algorithm=SAR"], "contradicts"),
        ([f"--rec_char_dict_path={ROOT}/test_configs/digits.txt"], "contradicts"),
        (["--use_gpu=False", "--precision=fp16"], "no fp16"),
        (["--use_gpu=False", "--use_tensorrt=True"], "TensorRT needs"),
        (["--image_dir=nowhere"], "no image or folder"),
    ],
)
def test_infer_refuses_what_it_cannot_honour(rscan, export, flags, cause):
    assert (
        cause
        in rscan("infer", f"--rec_model_dir={export}", f"--image_dir={MARKET}", *flags, code=2).err
    )


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine without a GPU")
def test_a_gpu_request_never_runs_on_the_cpu(rscan, export):
    infer = ("infer", f"--rec_model_dir={export}", f"--image_dir={MARKET}", "--use_gpu=True")
    for words in (
        infer,
        (*infer, "--use_onnx=True"),
        *((c, *LITE, "Global.use_gpu=True") for c in ("eval", "train")),
    ):
        assert "a GPU was asked for" in rscan(*words, code=2).err


def test_files_of_an_earlier_export_or_damaged_ones_are_not_used(rscan, export):
    shutil.copytree(export, "again")
    rscan("export", *LITE, "Global.save_inference_dir=again")
    infer = ("infer", "--rec_model_dir=again", f"--image_dir={MARKET}")
    assert "export again with --onnx" in rscan(*infer, "--use_onnx=True", code=2).err
    Path("again/inference.pdiparams").write_bytes(b"cut")
    assert "damaged" in rscan(*infer, code=2).err


def test_onnx_inference_imports_no_paddle(export):
    code = "import sys; sys.modules['paddle'] = None; from rscan.cli import main; sys.exit(main())"
    flags = ["infer", f"--rec_model_dir={export}", f"--image_dir={MARKET}", "--use_onnx=True"]
    assert "('Market'," in subprocess.check_output([sys.executable, "-c", code, *flags], text=True)


def test_the_python_api(export):
    pixels = np.asarray(Image.open(MARKET))[..., ::-1]
    for model in (
        api.load(),
        api.load("lite"),
        api.load(export),
        api.load(MODEL, ROOT / "test_configs/rec_lite.yml"),
    ):
        assert [r.text for r in model.read([MARKET, MARKET.read_bytes(), pixels])] == ["Market"] * 3
    with pytest.raises(InputError, match="BGR uint8"):
        model.read([pixels / 255])


def test_a_checkpoint_of_your_own_goes_before_the_bundled_one_of_its_name(rscan):
    assert api.load("reader").engine.spec == api.load().engine.spec != api.load("lite").engine.spec
    Path("reader.pdparams").write_bytes(MODEL.with_suffix(".pdparams").read_bytes())
    assert api.load("reader").engine.spec == api.load("lite").engine.spec
