"""Wrong input, each beside the right input nearest to it. The exit codes are what is compared."""

import io
import pickle
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from rscan import api
from rscan.cli import main
from rscan.config.charset import Charset
from rscan.model.checkpoint import load_checkpoint
from test_configs.cases import IMAGES, Cases
from test_configs.cases.data import outcome


def keep_exit_codes(it: Cases, calls: dict[str, tuple[object, ...]]) -> None:
    for name, words in calls.items():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as error:
            code = main(list(map(str, words)))
        it.exact(f"exit/{name}", [code, "new_charset" in error.getvalue()])


def _checkpoints(it: Cases) -> None:
    weights = load_checkpoint("tiny").weights
    first = next(iter(weights))
    forms = {
        "named tuples": {name: (name, array) for name, array in weights.items()},
        "one missing": {name: weights[name] for name in list(weights)[1:]},
        "one more": weights | {"extra": weights[first]},
        "another shape": weights | {first: weights[first][1:]},
        "integers": weights | {first: weights[first].astype(int)},
        "infinity": weights | {first: weights[first] + np.inf},
    }
    for name, content in forms.items():
        Path(f"{name}.pdparams").write_bytes(pickle.dumps(content))
    predict = "predict", IMAGES / "51.png", "--engine=eager", "-c", "tiny.yml", "-o"
    calls: dict[str, tuple[object, ...]]
    calls = {name: (*predict, f"Global.pretrained_model={name}") for name in forms}
    calls["our other dictionary"] = *predict, "Global.use_space_char=False"
    calls["their other dictionary"] = *calls["named tuples"], "Global.use_space_char=False"
    keep_exit_codes(it, calls)
    pairs = ("abc", "abd"), ("ab", "abc"), ("abc", "ab")
    it.exact("charsets", [Charset.of(a).difference(Charset.of(b)) for a, b in pairs])


def _sets(it: Cases) -> None:
    shutil.copytree(IMAGES, "few", ignore=shutil.ignore_patterns("[1-9]*", "labels.txt"))
    lines = {
        "symbols": "00.png\t!\n01.png\ta\n",
        "several": '["00.png", "01.png"]\ta\n',
        "one gone": "00.png\ta\ngone.png\ta\n",
        "all gone": "gone.png\ta\n",
    }
    for name, text in lines.items():
        Path(f"few/{name}.txt").write_text(text)
    evaluate = "eval", "--engine=eager", "-c", "tiny.yml"
    calls: dict[str, tuple[object, ...]] = {n: (*evaluate, f"--data=few/{n}.txt") for n in lines}
    calls["symbols"] += "-o", "Metric.is_filter=True"
    calls["all skipped"] = *calls["all gone"], "--skip-unreadable"
    calls["no such precision"] = *evaluate, "--precision=fp16"
    calls["no GPU"] = *evaluate, "-o", "Global.use_gpu=True"
    keep_exit_codes(it, calls)
    as_folder = "Eval.dataset.name=FolderDataSet", "Eval.dataset.data_dir=few/several.txt"
    it.rscan("several images", *evaluate, "-o", *as_folder)


def _api(it: Cases) -> None:
    model = api.load("tiny")
    shapes = (8, 9, 3), (8, 9, 4), (8, 9, 2), (0, 9, 3), (9,), (1, 8, 9, 3)
    images = [np.zeros(shape, np.uint8) for shape in shapes] + [np.zeros((8, 9, 3))]
    it.exact("arrays", [outcome(lambda one: len(model.read([one])), image) for image in images])
    it.exact("batch sizes", [outcome(model.read, [], size) for size in (1, 0, 1.5)])


def refusals(it: Cases) -> None:
    for part in (_checkpoints, _sets, _api):
        part(it)
