"""Label files, images and LMDBs as people really have them."""

import io
import re
import shutil
from pathlib import Path
from random import Random

import cv2
import lmdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import IMAGES, SAVED_FORMS, read_csv

from rscan.config.charset import DICT90
from rscan.config.spec import ModelSpec
from rscan.data.images.decode import decode_image
from rscan.data.images.preprocess import prepare
from rscan.data.labels import read_labels
from rscan.data.sets import open_place
from rscan.data.synth import camera, scene
from rscan.data.synth.documents import DocumentTexts
from rscan.data.synth.fonts import load_faces
from rscan.data.synth.looks import STREET, Look
from rscan.data.synth.texts import RandomTexts, load_words
from tipc_common.errors import InputError

CLEAN = "d/a 1.png\tNO ENTRY\nd/b.png\tcafé, 007\n"
ENTRIES = [("d/a 1.png", "NO ENTRY"), ("d/b.png", "café, 007")]


def entries(content, delimiter="\t"):
    Path("l.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [entry[1:3] for entry in read_labels(Path("l.txt"), delimiter)]


@pytest.mark.parametrize(
    "content",
    [
        *(save(CLEAN) for save in SAVED_FORMS.values()),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\t", " "),
        CLEAN.replace("\n", "\t\t\n") + "\t\t\n",
        '"d/a 1.png"\t"NO ENTRY"\n"d/b.png"\t"café, 007"\n',
        '{"filename": "d/a 1.png", "text": "NO ENTRY"}\n'
        '{"filename": "d/b.png", "text": "café, 007"}',
    ],
    ids=lambda _: "",
)
def test_label_file_as_saved(content):
    assert entries(content) == ENTRIES


def test_quotes_of_the_label_and_of_a_spreadsheet():
    assert entries('a.png\t"Hi"\n') == entries('a.png\t"""Hi"""\n') == [("a.png", '"Hi"')]
    assert entries('a.png,"x,y"\n', delimiter=",") == [("a.png", "x,y")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.png\tok\nb.png,word\n", "l.txt:2: expected an image path, a tab"),
        ("a.png\tword\t0.9\n", "l.txt:1: more than two columns"),
        ('a.png\t"1,000"\n', "l.txt:1: the quotes"),
        ('{"filename": "a.png", "text": 7}', "l.txt:1: expected"),
        ("a.png\t" + "x" * 10_000, "l.txt:1: over the limit"),
        ("\n\n", "lists no images"),
    ],
    ids=range(6),
)
def test_bad_label_files(content, cause):
    with pytest.raises(InputError, match=cause):
        entries(content)


GREY = np.tile(np.arange(0, 250, 10, dtype=np.uint8), (8, 1))


def saved(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
        buffer, kind, **options
    )
    return buffer.getvalue()


def turned(kind="PNG"):
    exif = Image.Exif()
    exif[0x0112], exif[0x0128] = 6, 2
    return saved(np.rot90(GREY).copy(), kind, exif=exif)


@pytest.mark.parametrize(
    "encoded",
    [
        saved(GREY),
        saved(GREY.astype(np.uint16) * 257),
        saved(GREY.astype(np.uint16) * 257, "TIFF"),
        saved(Image.fromarray(GREY).convert("P")),
        saved(Image.fromarray(GREY).convert("CMYK"), "TIFF"),
        saved(np.dstack([GREY * 0] * 3 + [255 - GREY])),
        saved(np.dstack([GREY * 0 + 255] * 3 + [GREY])),
        turned(),
        turned("TIFF"),
    ],
    ids=[
        "grey",
        "16-bit",
        "16-bit tiff",
        "palette",
        "cmyk",
        "black in alpha",
        "white in alpha",
        "exif",
        "exif tiff",
    ],
)
def test_images_read_as_a_viewer_shows_them(encoded):
    np.testing.assert_array_equal(decode_image(encoded), np.dstack([GREY] * 3))


@pytest.mark.parametrize(
    ("encoded", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        ((IMAGES / "50.jpg").read_bytes()[:2000], "damaged"),
        (saved(Image.new("1", (9000, 9000))), "limit"),
    ],
    ids=range(4),
)
def test_bad_images(encoded, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(encoded)


@given(st.integers(1, 300), st.integers(1, 900))
def test_any_size_fills_exactly_its_valid_width(height, width):
    (image,), (ratio,) = prepare([np.full((height, width, 3), 255, np.uint8)], ModelSpec())
    valid = round(float(ratio) * 160)
    assert valid % 4 == 0
    assert abs(valid - min(max(48 * width / height, 48), 160)) <= 3
    assert (image[..., :valid] == 1).all()
    assert (image[..., valid:] == -1).all()


def test_synth_repeats_and_pack_keeps_every_sample(rscan):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        rscan("data", "synth", name, "--count", 5, "--seed", seed)
    rscan("data", "pack", "a/labels.txt", "packed")
    a, b, c, packed = (
        [(r.label, r.encoded()) for r in open_place(Path(n))] for n in ("a", "b", "c", "packed")
    )
    assert a == b == packed != c
    assert "not an empty folder" in rscan("data", "synth", "a", code=2).err


def test_street_words_repeat_and_say_what_the_plain_ones_do(rscan):
    for name, *look in (("a", "--street"), ("b", "--street"), ("plain",)):
        rscan("data", "synth", name, "--count", 200, *look)
    a, b, plain = (
        [(r.label, r.encoded()) for r in open_place(Path(n))] for n in ("a", "b", "plain")
    )
    assert a == b != plain
    assert [label for label, _ in a] == [label for label, _ in plain]
    assert "either" in rscan("data", "synth", "c", "--street", "--clean", code=2).err


@pytest.mark.parametrize(
    "form",
    [
        r"\$\d+\.\d\d",
        r"\d\d/\d\d/\d{4}",
        r"\d{4}-\d\d-\d\d",
        r"\d{12,}",
        r"[a-z]{15,}",
        r"[a-z]+-[a-z]+",
        r"[a-z]+@[a-z]+\.com",
        r"[a-z]+n't",
    ],
)
def test_documents_have_each_usual_form_and_fit_the_charset(form):
    texts, random = DocumentTexts(load_words()), Random(0)
    drawn = [texts.draw(random) for _ in range(5000)]
    assert any(re.fullmatch(form, text) for text in drawn)
    assert set("".join(drawn)) <= set(DICT90)


def test_a_crowded_crop_catches_slivers_and_a_roomy_one_nothing_but_the_word():
    face, blocks = load_faces()[0], RandomTexts("H", 4, 4)

    def strokes(look, seed):
        mask = scene.sign(face, "OO", blocks, look, Random(seed))
        return cv2.connectedComponents((mask > 127).astype(np.uint8))[0] - 1, mask.shape[1]

    (crowded, _), (roomy, wide), (_, usual) = (
        np.transpose([strokes(look, seed) for seed in range(40)])
        for look in (Look(crowded=1), Look(roomy=1), Look())
    )
    assert (crowded > 2).mean() > 0.3
    assert roomy.max() <= 2
    assert wide.mean() > 1.3 * usual.mean()


def test_a_word_that_blur_has_erased_is_not_legible():
    mask = scene.straight(load_faces()[0], "Restaurant", Random(0))
    picture = cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)
    blurred = (cv2.GaussianBlur(picture, (0, 0), spread) for spread in (1, 12))
    soft, erased = (camera.legibility(mask, image) for image in blurred)
    assert erased < STREET.least_legibility < soft
    assert camera.legibility(mask, np.zeros_like(picture)) < STREET.least_legibility


def test_pack_writes_nothing_from_a_broken_set(rscan):
    Path("labels.txt").write_text("gone.png\tword\n")
    assert "labels.txt:1" in rscan("data", "pack", "labels.txt", "out", code=2).err
    assert [path.name for path in Path().iterdir()] == ["labels.txt"]


@pytest.mark.parametrize("key", [b"num-samples", b"image-000000002", b"label-000000056"])
def test_an_lmdb_with_a_missing_key(rscan, key):
    rscan("data", "pack", IMAGES, "set")
    with lmdb.open("set") as database, database.begin(write=True) as store:
        store.delete(key)
    with pytest.raises(InputError, match=key.decode()):
        list(open_place(Path("set")))


def test_an_lmdb_that_was_cut_short(rscan):
    rscan("data", "pack", IMAGES, "set")
    Path("set/data.mdb").write_bytes(Path("set/data.mdb").read_bytes()[:50_000])
    with pytest.raises(InputError, match="cut short"):
        open_place(Path("set"))


def test_check_finds_each_kind_of_trouble(rscan):
    for folder, names in (("train", "00 01 02 03"), ("test", "03 04")):
        Path(folder).mkdir()
        for name in names.split():
            shutil.copy(IMAGES / f"{name}.png", folder)
    Image.open("train/00.png").save("train/again.bmp")
    Path("train/labels.txt").write_text(
        f"00.png\ta\nagain.bmp\tb\n01.png\t{'x' * 39}\n02.png\té\n03.png\tc\nno.png\td\n"
    )
    Path("test/labels.txt").write_text("03.png\tc\n04.png\te\n")
    assert "0 findings" in rscan("data", "check", "test").out
    rscan("data", "check", "train", "--test", "test", "--list", "found.csv", code=1)
    assert {row["kind"]: row["sample"].split()[-1] for row in read_csv("found.csv")} == {
        "duplicate": "again.bmp",
        "label too long": "01.png",
        "outside the charset": "02.png",
        "in training and test": "03.png",
        "unreadable": "no.png",
    }


def test_a_turned_photograph_with_a_mistyped_tag():
    sound = turned("JPEG")
    mistyped = sound.replace(b"\x01\x28\x00\x03", b"\x01\x28\x00\x02")
    assert mistyped != sound
    assert decode_image(mistyped).shape == (*GREY.shape, 3)


def test_a_third_column_after_another_separator():
    with pytest.raises(InputError, match="more than two columns"):
        entries("a.png,word,0.9\n", delimiter=",")


def test_an_lmdb_that_counts_too_few(rscan):
    rscan("data", "pack", IMAGES, "set")
    with lmdb.open("set") as database, database.begin(write=True) as store:
        store.put(b"num-samples", b"10")
    with pytest.raises(InputError, match="holds more"):
        open_place(Path("set"))
