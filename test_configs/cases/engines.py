"""The engines that a checkpoint reaches by way of an export: Winograd's, and int8."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx

from rscan import api
from rscan.engines.winograd import graph as winograd
from rscan.model.checkpoint import load_checkpoint, save_weights
from test_configs.cases import IMAGES, Cases, cases
from test_configs.cases.models import seeded_model
from test_configs.cases.refusals import keep_exit_codes


def _from_checkpoints(it: Cases) -> None:
    """Winograd's method gives the same logits where it is not used, so its kernels are listed."""
    rewrite = winograd.rewrite

    def listing(*arguments: Any) -> tuple[bytes, dict[str, np.ndarray]]:
        model, kernels = rewrite(*arguments)
        it.exact("kernels", sorted(kernel.shape for kernel in kernels.values()))
        kinds = Counter(node.op_type for node in onnx.load_from_string(model).graph.node)
        it.exact("not rewritten", [kinds["Conv"], kinds["BatchNormalization"]])
        return model, kernels

    deep = seeded_model("deep")
    checkpoint = load_checkpoint("deep")
    # So small that the norm's epsilon counts.
    checkpoint.weights["backbone.bn4._variance"] *= 1e-4
    checkpoint.weights["backbone.bn4.weight"] *= 1e-2
    assert checkpoint.spec
    save_weights("deep", checkpoint.weights, checkpoint.spec)
    with patch.object(winograd, "rewrite", listing):
        it.rscan("deep", "eval", "--tensors", *deep)
        # From the cache, and too few for Winograd's method.
        it.rscan("word", "predict", IMAGES / "51.png", "-c", "deep.yml")
    it.exact("cache", len(list(Path("rscan").iterdir())))
    it.rscan("tiny", "eval", "--tensors", "--engine=paddle", *seeded_model("tiny"))


def _int8(it: Cases) -> None:
    lite = "-c", "lite", "-o", "Global.save_inference_dir=exported"
    it.rscan("export", "export", "--precision=int8", *lite)
    record = json.loads(Path("exported/rscan.json").read_text())
    unlisted = {path.name for path in Path("exported").iterdir()} - set(record["files"])
    it.exact("record", [record["format"], record["spec"], sorted(unlisted)])
    graph = onnx.load("exported/inference.int8.onnx").graph
    scales = [t for t in graph.initializer if t.name.endswith("scale") and t.dims]
    kinds = Counter(node.op_type for node in graph.node)
    kernels = (onnx.numpy_helper.to_array(t) for t in graph.initializer if len(t.dims) == 4)
    it.exact("quantised", [len(scales), kinds["Conv"], max(int(k.max()) for k in kernels)])
    first_steps = []
    for precision in ("fp32", "int8"):
        flags = f"--image_dir={IMAGES}", "--use_onnx=True", f"--precision={precision}"
        it.call("infer", "--rec_model_dir=exported", *flags, f"--results={precision}")
        first_steps.append(np.load(f"{precision}/tensors.npz")["logits"][:, 0])
    it.results.metric("int8_error", np.sqrt(np.mean(np.square(np.subtract(*first_steps)))))


def _flags(it: Cases) -> None:
    agreeing = "--rec_image_shape=3,48,160", "--rec_char_dict_path=ppocr/utils/dict90.txt"
    timed = "--benchmark=True", "--save_log_path=logs", "--use_space_char=False", "--use_gpu=False"
    it.rscan(
        "flags",
        "infer",
        "--rec_model_dir=exported",
        f"--image_dir={IMAGES}/51.png",
        *agreeing,
        *timed,
    )
    it.exact("log", "Predicts of" in Path("logs/infer.log").read_text())
    infer = "infer", f"--image_dir={IMAGES}/51.png", "--use_onnx=True", "--rec_model_dir=exported"
    flags = (
        *("--rec_algorithm=SVTR", "--rec_image_shape=3,32,100", "--use_space_char=True"),
        *("--rec_char_dict_path=dict.txt", "--use_tensorrt=True", "--precision=fp16"),
        *(f"--rec_model_dir=exported/inference{end}" for end in (".onnx", ".int8.onnx")),
    )
    keep_exit_codes(it, {flag: (*infer, flag) for flag in flags})
    other = "eval", "-c", "tiny.yml", "--export=exported"
    keep_exit_codes(it, {"no engine": other, "another model": (*other, "--engine=onnx")})
    model = api.load("exported")
    it.exact("api", [model.engine.runtime["engine"], model.read([IMAGES / "51.png"])[0].text])


if __name__ == "__main__":
    with cases() as it:
        os.environ["XDG_CACHE_HOME"] = str(Path.cwd())
        _from_checkpoints(it)
        _int8(it)
        _flags(it)
