"""The engines that a checkpoint reaches by way of an export: Winograd's, and int8."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

from rscan import api
from test_configs.cases import IMAGES, Cases, cases
from test_configs.cases.models import seeded_model


def _int8(it: Cases) -> None:
    lite = "-c", "lite", "-o", "Global.save_inference_dir=exported"
    it.rscan("export", "export", "--precision=int8", *lite)
    it.exact("record", json.loads(Path("exported/rscan.json").read_text())["spec"])
    graph = onnx.load("exported/inference.int8.onnx").graph
    scales = [t for t in graph.initializer if t.name.endswith("scale") and t.dims]
    kinds = Counter(node.op_type for node in graph.node)
    it.exact("quantised", [len(scales), kinds["Conv"]])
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
    model = api.load("exported")
    it.exact("api", [model.engine.runtime["engine"], model.read([IMAGES / "51.png"])[0].text])


if __name__ == "__main__":
    with cases() as it:
        it.rscan("deep", "eval", "--tensors", *seeded_model("deep"))
        _int8(it)
        _flags(it)
