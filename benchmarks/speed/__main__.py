"""Measure rscan beside plain engines and PaddleOCR. The sides take turns."""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.scratch import CHECKOUT, print_header, print_row
from benchmarks.speed import commands
from benchmarks.speed.measure import measure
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
PLAIN_ENGINES = {
    "The export on plain ONNX Runtime": ("-m", "benchmarks.speed.engines", "onnxruntime"),
    "Its backbone alone on plain OpenVINO": ("-m", "benchmarks.speed.engines", "openvino"),
}
INT8 = "`rscan eval` of an int8 export"


class Bench:
    def __init__(self, peer: Path | None, folder: Path) -> None:
        self.peer = peer
        self.folder = folder
        self.seen: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.env = {"PYTHONPATH": str(CHECKOUT), "NO_ALBUMENTATIONS_UPDATE": "1"}
        measure(["-m", "benchmarks.speed.prepare", peer or CHECKOUT], folder, self.env)
        # In a process of its own, as a child's peak memory starts from its parent's.
        measure(["-m", "benchmarks.speed.commands"], folder, self.env)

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
        for work, names in WORKLOADS.items() if self.peer else ():
            done = measure([*WORK, work, side if side == "ours" else self.peer], self.folder, env)
            found |= {name: done.figure(name) for name in names}
        for name, value in found.items():
            self.seen[name, side].append(value)

    def round(self) -> None:
        for side in SIDES if self.peer else SIDES[:1]:
            self._turn(side)
        int8 = *EVAL, "--engine=onnx", "--export=export", "--precision=int8"
        for title, words in {**PLAIN_ENGINES, INT8: int8}.items():
            self.seen["fps", title].append(measure(words, self.folder, self.env).figure("fps"))
        for title, done in commands.one_round(self.folder):
            self.seen[title, "ours"].append(done.seconds)
            self.seen[f"{title} peak", "ours"].append(done.peak_mb)

    def show_engines(self) -> None:
        print_header("Full-size model, steady rate", "Images/s", "`eval`'s default over it")
        ours = self.median("fps")
        print_row("`rscan eval`, default settings", f"{ours:.1f}", "")
        for title in (*PLAIN_ENGINES, INT8):
            theirs = self.median("fps", title)
            print_row(title, f"{theirs:.1f}", f"{ours / theirs:.2f}×")

    def show_commands(self) -> None:
        print_header("Work", "Time", "Memory")
        for title in commands.WORKS:
            print_row(
                title, f"{self.median(title):.3g} s", f"{self.median(f'{title} peak'):,.0f} MB"
            )

    def show_peer(self) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser("bench", description=__doc__)
    parser.add_argument("--peer", type=Path, help="a PaddleOCR checkout")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    arguments = parser.parse_args()
    if arguments.peer and not (arguments.peer / "tools/eval.py").is_file():
        parser.error(f"{arguments.peer} has no tools/eval.py")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        bench = Bench(arguments.peer and arguments.peer.resolve(), Path(folder))
        for done in range(1, arguments.rounds + 1):
            bench.round()
            print(f"\n{cpu_facts().get('model name')}, {cores()} cores; medians of {done} rounds")
            tables = [bench.show_engines, bench.show_commands]
            for show in [*tables, bench.show_peer] if bench.peer else tables:
                print()
                show()


if __name__ == "__main__":
    main()
