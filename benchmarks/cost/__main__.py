"""What watching costs, as ratios to the bare program. Run it on an idle machine."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median_low

from benchmarks.cost.measuring import Cost, cost_of, cost_of_harness
from benchmarks.scratch import CHECKOUT, print_header, print_row
from harness.record.run import load_run

HERE = Path(__file__).parent
TRIAL_STEPS = {"tiny": 1000, "small": 200, "large": 6}  # from which the pace is taken
STEPS_FOR_MEMORY = 4  # three with details, and one without
CLASSIC = "test_configs/robustscanner/train_infer_python.txt"
TRAININGS = {
    "time": ("torch/large", "torch/small", "paddle/large", "paddle/small"),
    "memory": ("torch/100M", "paddle/100M"),
    "peers": ("torch/small",),
}


class Training:
    """In a folder of its own, with a suite that watches it."""

    def __init__(self, name: str, scratch: Path) -> None:
        self.name = name
        self.folder = scratch / name.replace("/", "-")
        self.folder.mkdir()
        shutil.copy(HERE / "training.py", self.folder)
        self.set_steps(STEPS_FOR_MEMORY)

    def set_steps(self, steps: int) -> None:
        self.steps = steps
        self.words = ["training.py", *self.name.split("/"), str(steps)]
        step = {"stage": "train", "run": ["python", *self.words], "watch": True}
        (self.folder / "suite.yaml").write_text(json.dumps({"steps": {"train": step}}))

    def fit_to(self, seconds: float) -> None:
        """The trial also fills the disk's cache."""
        self.set_steps(TRIAL_STEPS[self.name.partition("/")[2]])
        trial = self.bare()
        stepping = float(re.findall(r"the steps took (\S+)", trial.printed)[-1])
        start = trial.seconds - stepping
        self.set_steps(max(round((seconds - start) / stepping * self.steps), self.steps))

    def bare(self) -> Cost:
        return cost_of([sys.executable, *self.words], self.folder)

    def check(self) -> Cost:
        return cost_of_harness(["check", "--", "python", *self.words], self.folder)

    def run(self) -> Cost:
        return cost_of_harness(["run", "suite.yaml"], self.folder)

    def row(self, command: str, *cells: str) -> None:
        print_row(f"{self.name}, {self.steps:,} steps", command, *cells)


def _times(training: Training, rounds: int) -> None:
    """The commands take turns, and each one's median round counts."""
    update = cost_of_harness(["golden", "update", "suite.yaml"], training.folder)
    commands = {"bare": training.bare, "`check`": training.check, "`run`": training.run}
    turns = [{title: command() for title, command in commands.items()} for _ in range(rounds)]
    costs = {title: median_low(turn[title] for turn in turns) for title in commands}
    bare = costs["bare"]
    for command, cost in (costs | {"`golden update`": update}).items():
        ratios = cost.seconds / bare.seconds, cost.cpu_seconds / bare.cpu_seconds
        training.row(command, f"{cost.seconds:.1f} s", *(f"{ratio:.2f}×" for ratio in ratios))


def _memory(training: Training, release: Path | None) -> None:
    costs = {"bare": training.bare(), "`check`": training.check()}
    if release:  # which has no `check`. It is red for want of a golden, but watches all the same
        words = ["run", "suite.yaml"]
        costs["the release's `run`"] = cost_of_harness(words, training.folder, release, code=1)
    for command, cost in costs.items():
        added = cost.peak_mb / costs["bare"].peak_mb - 1
        training.row(command, f"{cost.peak_mb:,.0f} MB", f"{added:.1%}")


def _peers(training: Training, python: Path) -> None:
    """Ours includes judging and the report. Theirs is only the recording."""
    folder = training.folder
    costs = {"bare": training.bare(), "`check`": training.check()}
    shutil.copy(HERE / "under_msprobe.py", folder)
    costs["msprobe"] = cost_of([python, "under_msprobe.py", *training.words[1:]], folder)
    # TrainCheck instruments what an import statement names.
    (folder / "training.py").write_text("import torch\n" + (HERE / "training.py").read_text())
    (folder / "run.sh").write_text(f"python {' '.join(training.words)}\n")
    options = "-p", "training.py", "-s", "run.sh", "--models-to-track", "model"
    path = {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    costs["TrainCheck"] = cost_of([python.with_name("traincheck-collect"), *options], folder, path)
    for command, cost in costs.items():
        if "the steps took" not in cost.printed and command != "`check`":
            sys.exit(f"the training did not end under {command}:\n{cost.printed}")
        added = cost.seconds - costs["bare"].seconds, cost.cpu_seconds - costs["bare"].cpu_seconds
        training.row(command, f"{cost.seconds:.1f} s", *(f"{more:.1f} s" for more in added))


def _classic(scratch: Path, release: Path | None) -> None:
    for title, checkout in (("now", CHECKOUT), ("the release", release)):
        if checkout is None:
            continue
        folder = scratch / title.replace(" ", "-")
        for name in ("tools", "golden", "test_configs"):
            shutil.copytree(checkout / name, folder / name)
        words = ["golden", "update", CLASSIC, "--on-cpu", "--out=run"]
        cost = cost_of_harness(words, folder, checkout)
        plain = load_run(folder / "run")
        reruns = Counter(log.stem for log in (folder / "run/noise").rglob("*.log"))
        passes = 1 + max(reruns.values())
        print_row(title, passes, f"{cost.seconds:.0f} s", f"{cost.seconds / plain.seconds:.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*TRAININGS, "classic"])
    parser.add_argument("trainings", nargs="*", metavar="FRAMEWORK/MODEL", help="as in torch/tiny")
    parser.add_argument("--seconds", type=float, default=13, help="of the bare training")
    parser.add_argument("--rounds", type=int, default=3, help="for time (default: 3)")
    parser.add_argument("--release", type=Path, help="a checkout of it, for memory and classic")
    parser.add_argument("--peers", type=Path, help="a Python with traincheck and mindstudio-probe")
    arguments = parser.parse_intermixed_args()
    what = arguments.what
    if what == "peers" and not arguments.peers:
        parser.error("name the peers' Python with --peers")
    release = arguments.release and arguments.release.absolute()
    titles = {
        "time": ("Training", "Command", "Time", "Over bare", "CPU time over bare"),
        "memory": ("Training", "Command", "Largest process", "Added"),
        "peers": ("Training", "Tool", "Time", "Added", "Added CPU time"),
        "classic": ("`golden update` of a classic config", "Passes", "Time", "Over its plain run"),
    }
    print_header(*titles[what])
    with tempfile.TemporaryDirectory() as scratch:
        if what == "classic":
            _classic(Path(scratch), release)
            return
        for name in arguments.trainings or TRAININGS[what]:
            training = Training(name, Path(scratch))
            if what == "memory":
                _memory(training, release)
                continue
            training.fit_to(arguments.seconds)
            if what == "time":
                _times(training, arguments.rounds)
            else:
                _peers(training, arguments.peers.absolute())


if __name__ == "__main__":
    main()
