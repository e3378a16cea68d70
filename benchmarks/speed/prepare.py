"""Writes the weights, images and configs that both sides are given."""

import shutil
import sys
from pathlib import Path

import cv2
import yaml

from benchmarks.scratch import CHECKOUT
from benchmarks.speed.workloads import word_features
from rscan import runtime
from rscan.cli import main as rscan
from rscan.config.charset import DICT90
from rscan.config.spec import ModelSpec
from rscan.data.store import write_lmdb
from rscan.data.synth import Renderer
from rscan.data.synth.fonts import load_faces
from rscan.data.synth.texts import SignTexts, load_words
from rscan.model.checkpoint import load_checkpoint, save_weights
from rscan.model.seeded import seeded_weights

EVALUATED = 96
LOADED = 2048


def _write_weights() -> None:
    runtime.start_paddle(gpu=False)
    import paddle

    from rscan.model.backbone import unobserved
    from rscan.model.network import RobustScanner, trained_network

    spec = ModelSpec()
    network = RobustScanner(spec)
    save_weights("full", seeded_weights({n: w.shape for n, w in network.weights().items()}), spec)
    shutil.copy(CHECKOUT / "golden/lite/model.pdparams", "lite.pdparams")

    # Untrained weights never end a word. Teach the head alone one word of ordinary length.
    network = trained_network(load_checkpoint("full"), spec)
    network.train()
    head = network.head
    target = paddle.to_tensor([spec.charset.encode("Market", 8)])
    features = paddle.to_tensor(word_features())
    adam = paddle.optimizer.Adam(3e-4, parameters=head.parameters())
    for _ in range(60):
        logits = head.teacher_forced(
            head.encode(features, paddle.ones([1]), unobserved), target[:, :-1]
        )
        paddle.nn.functional.cross_entropy(logits[0], target[0, 1:]).backward()
        adam.step()
        adam.clear_grad()
    save_weights("six-letters", network.weights(), spec)


def _write_configs(peer: Path) -> None:
    """The config of this checkout, PaddleOCR's or ours, with this folder's data."""
    config = yaml.safe_load((peer / "configs/rec/rec_r31_robustscanner.yml").read_text())
    Path("dict.txt").write_text("\n".join(DICT90) + "\n")
    config["Global"] |= {
        "use_gpu": False,
        "character_dict_path": "dict.txt",
        "pretrained_model": "full",
    }
    config["Train"]["dataset"]["data_dir"] = "loaded"
    config["Eval"]["dataset"]["data_dir"] = "evaluated"
    config["Train"]["loader"] |= {"num_workers": 0, "shuffle": False}
    config["Eval"]["loader"]["num_workers"] = 0  # its workers would add to its memory
    Path("full.yml").write_text(yaml.safe_dump(config))
    lite = load_checkpoint("lite").spec
    assert lite
    config["Architecture"]["Backbone"] |= {
        "channels": list(lite.channels),
        "layers": list(lite.layers),
    }
    config["Architecture"].setdefault("Head", {})["enc_outchannles"] = lite.key_width
    Path("lite.yml").write_text(yaml.safe_dump(config))


def main() -> None:
    renderer = Renderer(load_faces(), SignTexts(load_words()), 0)
    samples = [
        (cv2.imencode(".jpg", i)[1].tobytes(), t) for i, t in map(renderer.sample, range(LOADED))
    ]
    write_lmdb(Path("loaded"), samples)
    write_lmdb(Path("evaluated"), samples[:EVALUATED])
    write_lmdb(Path("calibration"), samples[-8:])
    _write_weights()
    _write_configs(Path(sys.argv[1]))
    int8 = [
        "--precision=int8",
        "--calibration=calibration",
        "-o",
        "Global.save_inference_dir=export",
    ]
    sys.exit(rscan(["export", "-c", "full.yml", *int8]))


if __name__ == "__main__":
    main()
