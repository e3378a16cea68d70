"""Whole commands, on one word and on large inputs."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.scratch import CHECKOUT
from benchmarks.speed.measure import Measurement, measure

STEPS = 5_000
TENSOR_BYTES = 2 * 10**9
RUN = ("-m", "harness", "run", "--out=run")
PREDICT = ("-m", "rscan", "predict", CHECKOUT / "golden/images/51.png")
WORKS = {
    "`predict` of one word": PREDICT,
    "5,000 trivial steps": (*RUN, "steps.yaml"),
    "Judging a 2 GB `tensors.npz`": (*RUN, "tensors.yaml"),
}


def write_judging_suite(folder: Path, name: str, file: str) -> None:
    """The step only links the file, so that all the time is the harness's."""
    check = {name: {"golden": f"golden/{file}", "atol": 1e-3}}
    step = {"stage": "eval", "run": f"ln {file} {{out}}/{file}", "checks": [check]}
    (folder / f"{name}.yaml").write_text(json.dumps({"steps": {"judged": step}}))


def prepare(folder: Path) -> None:
    (folder / "golden").mkdir()
    values = np.random.default_rng(0).random((TENSOR_BYTES // 4000, 1000), np.float32)
    for place, rounding in ((folder, 0), (folder / "golden", 1e-6)):
        np.savez(place / "tensors.npz", logits=values + rounding)
    write_judging_suite(folder, "tensors", "tensors.npz")
    step = {"stage": "eval", "run": "true", "matrix": {"n": list(range(STEPS))}}
    (folder / "steps.yaml").write_text(json.dumps({"steps": {"trivial": step}}))
    measure(PREDICT, folder)  # once, to fill the cache that a user would have


def one_round(folder: Path) -> Iterator[tuple[str, Measurement]]:
    for title, words in WORKS.items():
        yield title, measure(words, folder, {"PYTHONPATH": str(CHECKOUT)})
        shutil.rmtree(folder / "run", ignore_errors=True)


if __name__ == "__main__":
    prepare(Path.cwd())
