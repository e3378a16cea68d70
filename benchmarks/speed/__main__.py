"""Measure rscan beside a PaddleOCR checkout: same weights, images and threads, taking turns."""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.scratch import CHECKOUT, print_header, print_row
from benchmarks.speed.measure import measure
from harness.record.run import load_run
from rscan.runtime import MKL_SETTING, mkl_value
from tipc_common.machine import cores, cpu_facts
from tipc_common.results.tables import read_samples

SIDES = ("ours", "shipped", "tuned")  # the peer as shipped, and with the MKL setting
ROWS = {
    "seconds": "`eval`, full model, 96 images, whole process (s)",
    "peak": "The same, peak memory (MB)",
    "fps": "The same, steady state (images/s)",
    "batch1": "Head alone, six letters, batch 1 (batches/s)",
    "batch16": "Head alone, six letters, batch 16 (batches/s)",
    "full": "Training step, full model, batch 2 (samples/s)",
    "lite": "Training step, lite model, batch 16 (samples/s)",
    "loading": "Loading an LMDB, one core (samples/s)",
}
WORKLOADS = {
    "head": ("batch1", "batch16"),
    "train": ("full", "lite", "full_loss", "lite_loss"),
    "load": ("loading",),
}
EVAL = ("-m", "rscan", "eval", "-c", "full.yml")
WORK = ("-m", "benchmarks.speed.workloads")


class Bench:
    def __init__(self, peer: Path, folder: Path) -> None:
        self.peer = peer
        self.folder = folder
        self.seen: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.env = {"PYTHONPATH": str(CHECKOUT), "NO_ALBUMENTATIONS_UPDATE": "1"}
        self.gflop = measure(["-m", "benchmarks.speed.prepare", peer], folder, self.env).figure(
            "gflop"
        )

    def median(self, name: str, side: str = "ours") -> float:
        return median(self.seen[name, side])

    def _turn(self, side: str) -> None:
        mkl = mkl_value() if side == "tuned" else ""
        env = self.env if side == "ours" else self.env | {MKL_SETTING: mkl}
        theirs = ("-m", "benchmarks.speed.peer_eval", self.peer, "-c", "full.yml")
        done = measure([*EVAL, "--results=ours"] if side == "ours" else theirs, self.folder, env)
        found = {"seconds": done.seconds, "peak": done.peak_mb, "fps": done.figure("fps")}
        if side != "ours":
            texts = json.loads((self.folder / "peer-texts.json").read_text())
            ours = read_samples(self.folder / "ours/samples.csv").texts
            found["same texts"] = sum(a == b for a, b in zip(ours, texts, strict=True))
        for work, names in WORKLOADS.items():
            done = measure([*WORK, work, side if side == "ours" else self.peer], self.folder, env)
            found |= {name: done.figure(name) for name in names}
        for name, value in found.items():
            self.seen[name, side].append(value)

    def round(self) -> None:
        for side in SIDES:
            self._turn(side)
        found = {
            "gflops": measure([*WORK, "matrices", "ours"], self.folder, self.env).figure("gflops")
        }
        for precision in ("fp32", "int8"):
            exported = "--engine=onnx", "--export=export", f"--precision={precision}"
            found[precision] = measure([*EVAL, *exported], self.folder, self.env).figure("fps")
        shutil.rmtree(self.folder / "suite", ignore_errors=True)
        seconds = measure(["-m", "harness", "run", "lite", "--out=suite"], self.folder, self.env)
        found |= {"suite": seconds.seconds, "suite peak": seconds.peak_mb}
        found["own share"] = 1 - _time_with_a_step_running(self.folder / "suite") / seconds.seconds
        for name, value in found.items():
            self.seen[name, "ours"].append(value)

    def show(self) -> None:
        print_header("Work", "rscan", "PaddleOCR", "Gain", "With the MKL setting", "Gain")
        for name, title in ROWS.items():
            ours = self.median(name)
            cells = []
            for theirs in (self.median(name, side) for side in SIDES[1:]):
                gain = theirs / ours if name in ("seconds", "peak") else ours / theirs
                cells += [f"{theirs:.4g}", f"{gain:.1f}×"]
            print_row(title, f"{ours:.4g}", *cells)
        same = min(self.seen["same texts", "shipped"])
        print(f"\nTexts equal to PaddleOCR's: {same:.0f} of 96")
        for name in ("full_loss", "lite_loss"):
            print(f"{name}: {self.median(name):.6f}; theirs {self.median(name, 'shipped'):.6f}")
        rate = self.median("gflops")
        floor = rate / self.gflop
        print(f"{rate:.0f} GFLOPS over {self.gflop:.1f} GFLOP an image is {floor:.2f} images/s")
        for title, name in (("default", "fps"), ("fp32 export", "fp32"), ("int8 export", "int8")):
            speed = self.median(name)
            print(f"  {title}: {speed:.2f} images/s, {speed / floor:.0%} of that")
        print(f"Lite suite: {self.median('suite'):.1f} s, {self.median('suite peak'):.0f} MB")
        print(f"  the harness's own share, when no step runs: {self.median('own share'):.1%}")


def _time_with_a_step_running(folder: Path) -> float:
    covered = reached = 0.0
    for start, end in sorted((s.began, s.began + s.seconds) for s in load_run(folder).steps):
        covered = covered + max(end - max(start, reached), 0)
        reached = max(reached, end)
    return covered


def main() -> None:
    parser = argparse.ArgumentParser("bench", description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="a PaddleOCR checkout")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    arguments = parser.parse_args()
    if not (arguments.peer / "tools/eval.py").is_file():
        parser.error(f"{arguments.peer} has no tools/eval.py")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.peer.resolve(), Path(folder))
        for done in range(1, arguments.rounds + 1):
            bench.round()
            print(f"\n{cpu_facts().get('model name')}, {cores()} cores; medians of {done} rounds\n")
            bench.show()


if __name__ == "__main__":
    main()
