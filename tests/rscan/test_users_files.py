"""Label files, dictionaries, folders and flags as people really have them."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import IMAGES, MODEL, ROOT, SAVED_FORMS, SHARED, needs_shared, read_csv, read_json

from rscan import api
from rscan.config import load_config
from rscan.config.dictionary import load_charset
from rscan.config.spec import ModelSpec
from rscan.data.batches import TrainingBatches
from rscan.data.labels import read_labels
from rscan.data.sets import open_configured, open_place
from rscan.evaluation.metrics import Comparison
from rscan.model.checkpoint import load_checkpoint
from tipc_common.errors import InputError

MARKET = IMAGES / "51.png"
EVAL = "eval", "--engine=eager", "--results=out", "-c", "lite"
FORMS = {
    "icdar": ('a.png, "1,200"\nb.png, "Garden\\""\n', ["1,200", 'Garden"']),
    "mjsynth": ("./7_River_65001.jpg 65001\n./8_STONE_74002.jpg 74002\n", ["River", "STONE"]),
    "mjsynth's list": ("./7_River_65001.jpg\n./8_STONE_74002.jpg\n", ["River", "STONE"]),
    "true numbers": ("1_plate_12.jpg 12\n2_plate_34.jpg 34\n", ["12", "34"]),
    "header": ("filename,words\na.png,RIVER\nb.png,STONE\n", ["RIVER", "STONE"]),
    "capital header": ("FILENAME\tLabel\na.png\tRIVER\nb.png\tSTONE\n", ["RIVER", "STONE"]),
    "pandas": (',Text,Image Path\n0,"1,2",a.png\n1,STONE,b.png\n', ["1,2", "STONE"]),
    "semicolons": ('a.png;1,2\nb.png;"a;b"\n', ["1,2", "a;b"]),
    "several images": ('["a.png", "b.png"]\tRIVER\n', ["RIVER", "RIVER"]),
}


def write_form(name, saved=str.encode):
    for image in (
        "a.png",
        "b.png",
        "7_River_65001.jpg",
        "8_STONE_74002.jpg",
        "1_plate_12.jpg",
        "2_plate_34.jpg",
    ):
        shutil.copy(IMAGES / ("00.png" if image[0] in "a71" else "01.png"), image)
    Path("gt.txt").write_bytes(saved(FORMS[name][0]))
    return FORMS[name][1]


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_its_labels_however_it_was_saved(name):
    for saved in SAVED_FORMS.values():
        labels = write_form(name, saved)
        assert [record.label for record in open_place(Path("gt.txt"))] == labels


@pytest.mark.parametrize("name", ["icdar", "mjsynth", "header"])
def test_every_command_reads_a_form_alike(rscan, name):
    labels = write_form(name)
    rscan(*EVAL, "--data=gt.txt")
    assert [row["label"] for row in read_csv("out/samples.csv")] == labels
    assert "2 samples, 0 findings" in rscan("data", "check", "gt.txt").out
    rscan("data", "pack", "gt.txt", "db", "--delimiter=,")
    assert [record.label for record in open_place(Path("db"))] == labels
    assert sorted(record.label for record in training_batches(0)[0].records) == sorted(labels)


def training_batches(seed, size=2, epochs=1):
    options = [
        "Train.dataset.label_file_list=gt.txt",
        "Train.dataset.data_dir=.",
        "Train.dataset.ratio_list=1",
    ]
    config = load_config(
        Path("lite"),
        [*options, "Train.dataset.transforms.1={}", f"Train.loader.batch_size_per_card={size}"],
    )
    data = open_configured(config.data("Train").dataset, one_image_a_line=True)
    batches = TrainingBatches(data, config.data("Train"), config.spec, seed, 0, 1)
    return [batch for epoch in range(epochs) for batch in batches.epoch(epoch)]


def test_a_training_chooses_among_several_images_by_its_seed():
    write_form("several images")
    first, again, other = ([b.images.sum() for b in training_batches(s, 1, 12)] for s in (0, 0, 1))
    assert first == again != other
    assert len(set(first)) == 2


@pytest.mark.parametrize(
    "line",
    [
        'a.png\t[{"transcription": "A", "points": [[0, 0]]}' + " " * 20_000 + "]",
        "1,2,3,4,5,6,7,8,A",
    ],
)
def test_detection_labels_are_refused_by_name(line):
    Path("gt.txt").write_text(line)
    with pytest.raises(InputError, match="detection labels"):
        read_labels(Path("gt.txt"))


def test_empty_labels_are_counted_and_named(rscan):
    Path("gt.txt").write_text("51.png\tMarket\n00.png\t\n")
    printed = rscan(*EVAL, "--data=gt.txt", f"--data-dir={IMAGES}").out
    assert "1 of 2 labels are empty" in printed
    assert read_json("out/metrics.json")["empty_labels"] == 1


@pytest.mark.parametrize("settings", [(True, False), (False, True)])
def test_no_filter_deletes_a_letter(settings):
    pair = Comparison(*settings).pair
    assert not any(
        pair(*p).correct for p in (("京RIVER", "RIVER"), ("Gắardeện", "Garden"), ("ที่", "ท"))
    )
    assert pair("Café!", "cafe\u0301").correct
    assert pair("МОСКВА", "москва.").correct  # noqa: RUF001


def test_a_cyrillic_model_prints_its_letters(rscan):
    from rscan.evaluation.reading import decode

    spec = ModelSpec("Жук!", remove_symbols=True)
    logits = np.eye(6)[[[0, 1, 2, 3, 5], [3, 3, 5, 5, 5]]] * 20
    assert [reading.text for reading in decode(logits, spec)] == ["жук", "!!"]


def test_labels_that_lose_characters_are_named_and_many_are_an_error(rscan, digits):
    options = (
        "-o",
        "Train.dataset.label_file_list=gt.txt",
        f"Train.dataset.data_dir={IMAGES}",
        "Eval=null",
    )
    Path("gt.txt").write_text("00.png\tA7\n" + "00.png\t1 2\n" * 7)
    printed = rscan("train", "-c", digits, "--results=out", *options).out
    assert "1 of 8 training labels have characters outside the charset" in printed
    assert "gt.txt:1" in printed
    assert read_json("out/metrics.json")["lossy_labels"] == 2
    Path("gt.txt").write_text("00.png\tA7\n" * 4 + "00.png\t12\n" * 4)
    assert "Global.max_lossy_labels" in rscan("train", "-c", digits, *options, code=2).err


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("a\n \nb\n", ["a", " ", "b", " "]),
        ("a\n\t\nb\n", ["a", "\t", "b", " "]),
        ("a\nb\na\n", ["a", "b", "a", " "]),
        ("p\np\t\nฤา\n\n.\n...\n", ["p", "p\t", "ฤา", "", ".", "...", " "]),
    ],
)
def test_dictionaries_are_numbered_as_paddleocr_numbers_them(text, entries):
    Path("d.txt").write_text(text, encoding="utf-8")
    charset = load_charset("d.txt", use_space=True)
    assert list(charset.characters) == entries
    last = {entry: number for number, entry in enumerate(entries)}
    assert all(charset.tokens(e)[0] == [last[e]] for e in entries if len(e) == 1)


def test_a_model_with_longer_entries_trains_exports_and_reads(rscan, digits):
    Path("d.txt").write_text("\n".join([*"0123456789", "ch", "1", " "]))
    options = "-c", digits, "-o", "Global.character_dict_path=d.txt", "Global.use_space_char=True"
    rscan("train", *options, "Global.epoch_num=1")
    assert load_checkpoint("output/latest").spec.charset.tokens("ch1")[0] == [10, 11]
    rscan("export", *options, "Global.checkpoints=output/latest", "Global.save_inference_dir=x")
    flags = "--rec_char_dict_path=d.txt", "--use_space_char=True"
    assert "Predicts of" in rscan("infer", "--rec_model_dir=x", f"--image_dir={MARKET}", *flags).out


def test_fine_tuning_keeps_the_shared_characters(rscan):
    Path("d.txt").write_text("\n".join("ЖtekraM"), encoding="utf-8")
    Path("gt.txt").write_text("51.png\tMarket\n" * 8)
    options = [
        "Global.character_dict_path=d.txt",
        "Global.new_charset=True",
        "Eval=null",
        "Global.max_steps=1",
    ]
    options += ["Train.dataset.label_file_list=gt.txt", "Train.dataset.ratio_list=1"]
    assert "6 of its 7 characters keep" in rscan("train", "-c", "lite", "-o", *options).out
    assert api.load("output/lite/latest").read([MARKET])[0].text == "Market"


@needs_shared
def test_the_shared_cases():
    cases = SHARED / "cases/files"
    expected = {
        "icdar_gt.txt": ["RIVER", "STONE", "1,200", 'Garden"'],
        "annotation_train.txt": ["River", "STONE"],
        "with_header.csv": ["RIVER", "STONE"],
    }
    for name, labels in expected.items():
        assert [record.label for record in open_place(cases / name)] == labels
    for name, space in (("dict_with_space.txt", True), ("dict_with_tab.txt", False)):
        assert len(load_charset(str(cases / name), space).characters) == 90


def test_paddleocr_s_idle_keys_are_accepted_and_misspelt_ones_are_not():
    idle = [
        "Global.use_xpu=False",
        "Global.character_type=EN",
        "Train.dataset.ext_op_transform_idx=1",
    ]
    assert load_config(Path("lite"), idle).spec == load_config(Path("lite")).spec
    for wrong, cause in (
        ("Global.charcter_type=EN", "character_type"),
        ("Global.use_xpu=True", "false"),
    ):
        with pytest.raises(InputError, match=cause):
            load_config(Path("lite"), [wrong])


def test_paddleocr_s_documented_commands(rscan):
    """With the lite model's sizes, as the full one would take minutes."""
    config = "configs/rec/rec_r31_robustscanner.yml"
    assert load_config(Path(config)).spec == ModelSpec()
    for part in ("training", "evaluation"):
        rscan("data", "pack", IMAGES, f"train_data/data_lmdb_release/{part}/words")
    small = [
        "Architecture.Backbone.channels=[8,8,24,48,96,96,96]",
        "Architecture.Backbone.layers=[1,1,1,1]",
    ]
    small += ["Architecture.Head.enc_outchannles=48", f"Global.pretrained_model={MODEL}"]

    def tool(name, *words):
        return subprocess.check_output([sys.executable, ROOT / "tools" / name, *words], text=True)

    rscan(
        "train",
        "-c",
        config,
        "-o",
        *small,
        "Global.max_steps=1",
        "Train.loader.batch_size_per_card=2",
    )
    assert "acc:0.75" in rscan("eval", "--engine=eager", "-c", config, "-o", *small).out
    assert "\t result: market\t" in tool(
        "infer_rec.py", "-c", config, "-o", *small, f"Global.infer_img={MARKET}"
    )
    rscan("export", "-c", config, "-o", *small, "Global.save_inference_dir=./inference/rec")
    flags = [
        f"--image_dir={MARKET}",
        "--rec_model_dir=./inference/rec/",
        "--rec_image_shape=3, 48, 48, 160",
    ]
    flags += [
        "--rec_algorithm=RobustScanner",
        "--rec_char_dict_path=ppocr/utils/dict90.txt",
        "--use_space_char=False",
    ]
    assert "('market'," in tool(
        "infer/predict_rec.py", *flags, "--show_log", "False", "--gpu_mem=500", "--ir_optim=True"
    )
    assert "--show_lg" in rscan("infer", *flags, "--show_lg=True", code=2).err


def test_a_tree_of_images_has_unique_ids_and_a_corrupt_one_is_named(rscan):
    for name in ("a/1.png", "a/deep/1.png", "b/1.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MARKET, name)
    Path("a/deep/bad.jpg").write_text("?")
    Image.new("L", (900, 32)).save("b/line.png")
    assert "a/deep/bad.jpg" in rscan("predict", "a", code=2).err
    printed = rscan("predict", "a", "b", "--skip-unreadable", "--results=out").out
    assert [row["id"] for row in read_csv("out/samples.csv")] == [
        "a/1.png",
        "deep/1.png",
        "b/1.png",
        "line.png",
    ]
    assert "skipped a/deep/bad.jpg" in printed
    assert "cut them into words: b/line.png" in printed
    Path("list.txt").write_text("a/deep/1.png\nb/1.png\n")
    assert rscan("predict", "list.txt").out.count("result: Market") == 2


def test_the_api_takes_grey_and_pil_images_a_batch_size_and_threads():
    picture = Image.open(MARKET)
    model = api.load(batch_size=2, threads=1)
    images = [picture, picture.convert("RGBA"), np.asarray(picture.convert("L"))]
    assert [reading.text for reading in model.read(images)] == ["Market"] * 3
    assert model.engine.runtime["threads"] == 1
    with pytest.raises(InputError, match="batch_size"):
        model.read(images, batch_size=0)
