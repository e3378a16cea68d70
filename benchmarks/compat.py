"""The lite suite under the installed Paddle, in every setting that ought to change nothing."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path

from benchmarks.scratch import Edit, output_folder, print_header, print_row, run_lite
from harness.record.run import Run
from harness.report.table import Outcome
from harness.verdict import FAILED
from rscan.runtime import MKL_SETTING
from tipc_common.machine import cores

# The same mathematics in another order, so that the low bits change; and changes of form alone.
REFACTORING = (
    Edit("data/images/preprocess.py", "    images -= 1\n", "    images = (images / 2 - 0.5) * 2\n"),
    Edit(
        "model/head.py",
        "return content * gate, gate",
        "return content - content * (1 - gate), gate",
    ),
    Edit(
        "model/backbone.py",
        "F.relu(self.bn2(self.conv2(y)) + shortcut)",
        "(shortcut + self.bn2(self.conv2(y))).clip(min=0)",
    ),
    Edit(
        "model/head.py",
        'observe("encoder", encoded)',
        'observe("keys", encoded)\n        observe("values", values)',
    ),
    Edit(
        "training/trainer.py",
        "        stop = Event()\n",
        '        log.info("%d steps to go", steps)\n        stop = Event()\n',
    ),
    Edit(
        "evaluation/metrics.py",
        '"correct": correct,\n        "samples": samples,',
        '"samples": samples,\n        "correct": correct,',
    ),
    Edit(
        "training/schedule.py",
        "        return peak * step / warm_up\n",
        "        def ramp():\n            return peak * step / warm_up\n        return ramp()\n",
    ),
)


DISTURBED_TRAININGS = 24


def _disturbed_training(folder: Path, number: int) -> Run:
    """Scaling up and down again changes only the rounding, as another CPU would.

    Now and then that tips a ReLU or a pool, which moves the gradients far more than rounding does.
    """
    scale = 1.01 + number / 37
    unit = 'getattr(self, f"conv{name}")(x)'
    edit = Edit("model/backbone.py", unit, f"{unit} * {scale} / {scale}")
    return run_lite(folder / f"disturbed{number}", ["--only=eval-trained"], edits=[edit])


def _nearest_miss(runs: list[Run]) -> str:
    shares = [
        (v.observed / v.limit, v.tolerance)
        for run in runs
        for step in run.steps
        for v in step.verdicts
        if v.tolerance and v.observed is not None and v.limit
    ]
    share, tolerance = max(shares, default=(0, "none"))
    return f"{share:.0%} ({tolerance.partition('/')[0]})"


def _show(paddle: str, setting: str, runs: list[Run]) -> bool:
    red = [f"{r['step']}: {r['check']}" for run in runs for r in Outcome.of(run).rows(FAILED)]
    print_row(paddle, setting, f"RED, {red[0]}" if red else "green", _nearest_miss(runs))
    return not red


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=0, help="also repeat, and refactor")
    repeats = parser.parse_args().repeats
    paddle = version("paddlepaddle")
    folder = output_folder("compat")
    print_header("Paddle", "Setting", "Verdict", "Largest error, as a share of its limit")
    greens = []
    for threads, mkl in product((1, 2), ("on", "off")):
        env = {} if mkl == "on" else {MKL_SETTING: ""}
        run = run_lite(
            folder / f"{paddle}-threads{threads}-mkl-{mkl}", [f"--threads={threads}"], env
        )
        greens.append(_show(paddle, f"threads {threads}, MKL setting {mkl}", [run]))
    if repeats:
        with ThreadPoolExecutor(cores()) as pool:
            runs = list(pool.map(partial(_disturbed_training, folder), range(DISTURBED_TRAININGS)))
        greens.append(_show(paddle, f"{len(runs)} trainings with other rounding", runs))
        runs = [run_lite(folder / f"{paddle}-repeat{number}") for number in range(repeats)]
        greens.append(_show(paddle, f"{repeats} repeats", runs))
        refactored = run_lite(folder / f"{paddle}-refactored", edits=REFACTORING)
        greens.append(_show(paddle, "a harmless refactoring", [refactored]))
    print(f"\nRuns: {folder}")
    return int(not all(greens))


if __name__ == "__main__":
    sys.exit(main())
