"""The full-size `rscan eval`, beside another checkout's and plain ONNX Runtime. They take turns."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.scratch import CHECKOUT, print_header, print_row
from benchmarks.speed.measure import Measurement, measure

EVAL = ("-m", "rscan", "eval", "-c", "full.yml")
PLAIN = "The export on plain ONNX Runtime"


def main() -> None:
    parser = argparse.ArgumentParser("evaluation", description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, as of the last release")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    arguments = parser.parse_args()
    sides = {
        "`rscan eval`": (EVAL, CHECKOUT),
        "The other's": (EVAL, arguments.other.resolve()),
        PLAIN: (("-m", "benchmarks.speed.engines", "onnxruntime"), CHECKOUT),
    }
    seen: dict[str, list[Measurement]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure(["-m", "benchmarks.speed.prepare", CHECKOUT], folder, {"PYTHONPATH": str(CHECKOUT)})
        for _ in range(arguments.rounds):
            for title, (words, root) in sides.items():
                env = {"PYTHONPATH": str(root), "XDG_CACHE_HOME": scratch}
                seen[title].append(measure(words, folder, env))
    rates = {title: median(run.figure("fps") for run in runs) for title, runs in seen.items()}
    print_header("Steady rate", "Images/s", "Over plain ONNX Runtime", "Peak memory")
    for title, rate in rates.items():
        peak = median(run.peak_mb for run in seen[title])
        print_row(title, f"{rate:.1f}", f"{rate / rates[PLAIN]:.2f}×", f"{peak:,.0f} MB")


if __name__ == "__main__":
    main()
