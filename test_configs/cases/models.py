"""Models with the options that lite's fixture leaves out, and the ways to read images."""

import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from rscan import api, runtime
from rscan.config import load_config
from rscan.model.checkpoint import save_weights
from rscan.model.seeded import seeded_weights
from test_configs.cases import IMAGES, MODEL, Cases, cases
from test_configs.cases.refusals import refusals

SHAPES = {
    # Deep blocks, a wide stage, the last pool, encoded values, grey images of an odd size.
    "deep": (
        {"channels": [4, 6, 8, 128, 130, 12], "layers": [2, 1, 2, 3], "last_stage_pool": True},
        {"encode_value": True, "hybrid_dec_rnn_layers": 3, "position_dec_rnn_layers": 1},
        {"image_shape": [1, 36, 20, 76], "width_downsample_ratio": 0.5},
    ),
    "tiny": (
        {"channels": [2, 3, 4, 5, 6, 7], "layers": [1, 1, 1, 1], "init_type": "KaimingNormal"},
        {},
        {"image_shape": [3, 8, 12, 24]},
    ),
}
CHARACTERS = "0123456789abcdeilnorstAMé!"
LABELS = ["1 a", "Ma!", "é", "e\u0301", "123456789abcde", "stone", "0", "dales", "77", "Mo", "a"]


def seeded_model(name: str) -> list[str]:
    """Write its config, set and weights, and return the options that name them."""
    backbone, head, resize = SHAPES[name]
    Path("dict.txt").write_text("\n".join(CHARACTERS), encoding="utf-8")
    lines = [f"{3 * n + 19}.png\t{label}\n" for n, label in enumerate(LABELS)]
    Path("labels.txt").write_text("".join(lines), encoding="utf-8")
    dataset = {"name": "SimpleDataSet", "data_dir": str(IMAGES), "label_file_list": "labels.txt"}
    transforms = [{"RobustScannerRecResizeImg": resize}]
    data = {"dataset": {**dataset, "transforms": transforms}, "loader": {"batch_size_per_card": 4}}
    general = {"character_dict_path": "dict.txt", "use_space_char": True, "max_text_length": 16}
    config = {
        "Global": general | {"pretrained_model": name},
        "Optimizer": {"epsilon": 0.01, "lr": {"learning_rate": 0.003}},
        "Architecture": {"Backbone": backbone, "Head": {"enc_outchannles": 6, **head}},
        "Train": data,
        "Eval": data,
    }
    Path(f"{name}.yml").write_text(yaml.safe_dump(config))
    spec = load_config(Path(f"{name}.yml")).spec
    runtime.start_paddle(gpu=False)
    from rscan.model.network import RobustScanner

    shapes = {key: array.shape for key, array in RobustScanner(spec).weights().items()}
    weights = seeded_weights(shapes)
    if name == "tiny":
        # It is trained, and a ReLU that rounding tips would move its few gradients by percents.
        for key in filter(re.compile(r"backbone.*bn.*bias").fullmatch, weights):
            weights[key] += 4
    save_weights(name, weights, spec)
    return ["-c", f"{name}.yml"]


def _predictions(it: Cases) -> None:
    for number, name in enumerate(("a/1.png", "a/b/1.png", "c/1.png", "a/.hidden/1.png")):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(IMAGES / f"0{number}.png", name)
    Path("a/0-broken.png").write_text("?")
    it.rscan(
        "named", "predict", "c", IMAGES / "51.png", "-o", "Global.pretrained_model=deep", "--layers"
    )
    predict = "predict", "--engine=eager"
    fixture = "-o", f"Global.pretrained_model={MODEL}"
    it.rscan("bundled", *predict, "a", "c", "--skip-unreadable", *fixture)
    it.call(*predict, "a", code=2)
    short = "-c", "tiny.yml", "-o", "Global.max_text_length=3"
    it.call("predict", "c", "--attention=drawn", *short)
    it.exact("attention", [path.name for path in Path("drawn").iterdir()])
    options = "Global.infer_img=a", "Global.save_res_path=read.txt", "Global.rm_symbol=True"
    it.call(*predict, "--skip-unreadable", "-c", "lite", "-o", *options)
    it.exact(
        "listing", [line.split("\t")[:2] for line in Path("read.txt").read_text().splitlines()]
    )


def _evaluations(it: Cases) -> None:
    shutil.copytree(IMAGES, "set")
    Image.open(IMAGES / "51.png").resize((450, 30), Image.Resampling.NEAREST).save("set/line.png")
    Path("odd.txt").write_text(
        "line.png\tlong\n51.png\tmar ket\ngone.png\tx\n00.png\t\n40.png\t!\n"
        + "51.png\tMarket!\n" * 20
    )
    odd = "eval", "--engine=eager", "--data=odd.txt", "--data-dir=set", "--skip-unreadable"
    it.rscan("filtered", *odd, "-c", "lite", "-o", "Global.max_text_length=5")
    it.rscan(
        "spaces", *odd, "-c", "lite", "-o", "Metric.is_filter=False", "Metric.ignore_space=False"
    )
    it.rscan("sampled", "eval", "--engine=eager", "--sample=3", "-c", "tiny.yml", "--delimiter=\t")
    with zipfile.ZipFile("results/spaces/pictures.zip") as pictures:
        it.exact("pictures", {n: Image.open(pictures.open(n)).size for n in pictures.namelist()})


def _api(it: Cases) -> None:
    files = sorted(IMAGES.glob("[01]*.png"))
    picture = Image.open(IMAGES / "51.png").convert("RGB")
    grey = np.asarray(picture.convert("L"))
    forms: list[api.Image] = [files[0].read_bytes(), picture, np.asarray(picture)[..., ::-1]]
    readings = api.load(MODEL).read([*files, *forms, grey, grey[..., None]])
    readings += api.load(MODEL, "lite", batch_size=2, threads=1).read(files[:3], batch_size=1)
    it.exact("api", [(reading.text, reading.raw_text) for reading in readings])
    it.results.add("confidence/api", [reading.confidence for reading in readings])


def _starting_weights(it: Cases) -> None:
    """Their spread, which is the same whatever numbers a version of Paddle draws."""
    from rscan.model.network import RobustScanner

    spec = load_config(Path("deep.yml")).spec
    for start in ("KaimingNormal", None):
        weights = RobustScanner(spec, start).weights()
        norms = np.concatenate(
            [w for n, w in weights.items() if "bn" in n and n.endswith("weight")]
        )
        kernel = weights["backbone.conv4.weight"]
        it.results.add(
            f"spread/{start}", [30 * kernel.std(), norms.std(), norms.min(), norms.max()]
        )
    names = {key: tensor.name for key, tensor in RobustScanner(spec).state_dict().items()}
    it.exact("names that optimiser files use", [names[key] for key in names if "conv5" in key])


if __name__ == "__main__":
    with cases() as it:
        for model in SHAPES:
            it.rscan(model, "eval", "--engine=eager", "--layers", *seeded_model(model))
        for part in (_predictions, _evaluations, _api, _starting_weights, refusals):
            part(it)
