"""Judging a million rows of samples.csv, beside another checkout. The sides take turns."""

import argparse
import csv
import shutil
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.scratch import CHECKOUT, print_header, print_row
from benchmarks.speed.commands import RUN, write_judging_suite
from benchmarks.speed.measure import Measurement, measure

SIZES = (1_000_000, 100)  # the small file shows what a run costs whatever it judges


def _write_samples(path: Path, confidences: np.ndarray) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "label", "text", "confidence", "correct"])
        for n, confidence in enumerate(confidences.tolist()):
            text = f"word{n}" if n % 7 else f"ward{n}"
            writer.writerow([f"images/{n}.jpg", f"word{n}", text, f"{confidence:.6f}", bool(n % 7)])


def _prepare(folder: Path, rows: int) -> None:
    (folder / "golden").mkdir(parents=True)
    confidences = np.random.default_rng(0).random(rows, np.float32)
    _write_samples(folder / "samples.csv", confidences)
    _write_samples(folder / "golden/samples.csv", confidences + 1e-6)
    write_judging_suite(folder, "samples", "samples.csv")


def main() -> None:
    parser = argparse.ArgumentParser("judging", description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, as of the last release")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    arguments = parser.parse_args()
    roots = CHECKOUT, arguments.other.resolve()
    seen: dict[tuple[int, Path], list[Measurement]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        cached = {"PYTHONPYCACHEPREFIX": f"{scratch}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
        for rows in SIZES:
            _prepare(Path(scratch, str(rows)), rows)
        for _, rows, root in product(range(arguments.rounds + 1), SIZES, roots):
            folder = Path(scratch, str(rows))
            env = cached | {"PYTHONPATH": str(root)}
            seen[rows, root].append(measure([*RUN, "samples.yaml"], folder, env))
            shutil.rmtree(folder / "run")
    print_header("Whole process", "Now", "The other", "Gain")
    for name in ("seconds", "cpu_seconds", "peak_mb"):
        # The first round only fills the caches.
        found = {key: median(getattr(m, name) for m in runs[1:]) for key, runs in seen.items()}
        large, small = ([found[rows, root] for root in roots] for rows in SIZES)
        net = [whole - start for whole, start in zip(large, small, strict=True)]
        titles = f"{SIZES[0]:,} rows", f"{SIZES[1]} rows", "The difference"
        for title, (ours, theirs) in zip(titles, (large, small, net), strict=True):
            print_row(f"{title}: {name}", f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main()
