"""The programs beside those of the first release, on the same inputs."""

import csv
import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.scratch import CHECKOUT
from benchmarks.speed.measure import Measurement, measure

RELEASE = "f0e5ab3"
ROWS = 1_000_000
STEPS = 5_000
TENSOR_BYTES = 2 * 10**9
RUN = ("-m", "harness", "run", "--out=run")
# The release would need 12 GB for the tensors.
ONLY_OURS = "Judging a 2 GB `tensors.npz`"
WORKS = {
    "The lite suite": (*RUN, "lite", "--device=cpu"),
    "`predict` of one word": ("-m", "rscan", "predict", CHECKOUT / "golden/images/51.png"),
    "Judging a million rows of `samples.csv`": (*RUN, "samples.yaml"),
    "5,000 trivial steps": (*RUN, "steps.yaml"),
    ONLY_OURS: (*RUN, "tensors.yaml"),
}


def write_judging_suite(folder: Path, name: str, file: str) -> None:
    """The step only links the file, so that all the time is the harness's."""
    check = {name: {"golden": f"golden/{file}", "atol": 1e-3}}
    step = {"stage": "eval", "run": f"ln {file} {{out}}/{file}", "checks": [check]}
    (folder / f"{name}.yaml").write_text(json.dumps({"steps": {"judged": step}}))


def write_samples(path: Path, confidences: np.ndarray) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "label", "text", "confidence", "correct"])
        for n, confidence in enumerate(confidences.tolist()):
            text = f"word{n}" if n % 7 else f"ward{n}"
            writer.writerow([f"images/{n}.jpg", f"word{n}", text, f"{confidence:.6f}", bool(n % 7)])


def prepare(folder: Path) -> None:
    (folder / "golden").mkdir()
    (folder / RELEASE).mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder / RELEASE, check=True)
    values = np.random.default_rng(0).random((TENSOR_BYTES // 4000, 1000), np.float32)
    for place, rounding in ((folder, 0), (folder / "golden", 1e-6)):
        write_samples(place / "samples.csv", values.ravel()[:ROWS] + rounding)
        np.savez(place / "tensors.npz", logits=values + rounding)
    write_judging_suite(folder, "samples", "samples.csv")
    write_judging_suite(folder, "tensors", "tensors.npz")
    step = {"stage": "eval", "run": "true", "matrix": {"n": list(range(STEPS))}}
    (folder / "steps.yaml").write_text(json.dumps({"steps": {"trivial": step}}))
    for root in (CHECKOUT, folder / RELEASE):  # once, to fill the caches that a user would have
        measure(WORKS["`predict` of one word"], folder, {"PYTHONPATH": str(root)})


def one_round(folder: Path) -> Iterator[tuple[str, str, Measurement]]:
    for title, words in WORKS.items():
        for side, root in (("ours", CHECKOUT), (RELEASE, folder / RELEASE)):
            if side == "ours" or title != ONLY_OURS:
                yield title, side, measure(words, folder, {"PYTHONPATH": str(root)})
                shutil.rmtree(folder / "run", ignore_errors=True)


if __name__ == "__main__":
    prepare(Path.cwd())
