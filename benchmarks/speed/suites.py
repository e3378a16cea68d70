"""The lite suite and `prove`, beside another checkout. The sides take turns."""

import argparse
import filecmp
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.scratch import CHECKOUT, print_header, print_row
from benchmarks.speed.measure import Measurement, measure

COMPUTING = ("config", "data", "engines", "evaluation", "export", "model", "training")
LEFT_OUT = ("synth", "attention.py", "seeded.py")  # as `nox -s prove` leaves them out


def _harness(python: str, *words: object) -> Measurement:
    with tempfile.TemporaryDirectory() as scratch:
        words = "-m", "harness", *words, "lite", "--device=cpu", f"--out={scratch}/run"
        return measure(words, Path(scratch), python=python)


def _shared_files(other: Path) -> list[Path]:
    """Mutants are drawn from the files that both have alike, so that both get the same ones."""
    names = (path.relative_to(CHECKOUT) for path in sorted(CHECKOUT.glob("rscan/**/*.py")))
    proven = (n for n in names if n.parts[1] in COMPUTING and set(n.parts).isdisjoint(LEFT_OUT))
    return [n for n in proven if (other / n).exists() and filecmp.cmp(CHECKOUT / n, other / n)]


def _print(work: str, ours: float, theirs: float) -> None:
    print_row(work, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser("suites", description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, as of the last release")
    parser.add_argument("python", type=os.path.abspath, help="in which that one is installed")
    parser.add_argument("--rounds", type=int, default=3, help="of the lite suite (default: 3)")
    parser.add_argument("--mutants", type=int, default=150, help="default: 150")
    arguments = parser.parse_args()
    roots = CHECKOUT, arguments.other.resolve()
    pythons = sys.executable, arguments.python
    print_header("Work", "Now", "The other", "Gain")
    if arguments.rounds:
        rounds = [[_harness(python, "run") for python in pythons] for _ in range(arguments.rounds)]
        sides = zip(*rounds, strict=True)
        _print("The lite suite", *(median(run.seconds for run in side) for side in sides))
    if arguments.mutants:
        files = _shared_files(roots[1])
        options = "--nudges=0", f"--mutants={arguments.mutants}"
        ours, theirs = (
            _harness(python, "prove", "--source", *(root / name for name in files), *options)
            for root, python in zip(roots, pythons, strict=True)
        )
        _print(f"`prove`, {arguments.mutants} mutants", ours.seconds, theirs.seconds)
        for side in (ours, theirs):
            print(*re.findall(r".*\d+ caught.*", side.output))


if __name__ == "__main__":
    main()
