"""Watch PyTorch trainings on a card: python -m benchmarks.gpu {verdicts,cost} [MODEL/WAY...]"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.cost.measuring import cost_of
from benchmarks.scratch import print_header, print_row
from harness.record.run import load_run

STEPS = 48
REPEATS = 2
FAULTS = ("rate", "mode", "labels")
TRAININGS = {
    "verdicts": (
        "convolutions/fp32",
        "convolutions/bf16",
        "convolutions/fp16",
        "convolutions/compiled",
        "convolutions/compiled-graphs",
        "convolutions/graphed-layers",
        "convolutions/graphed-step",
        "transformer/fp32",
        "transformer/bf16",
    ),
    "cost": ("convolutions/fp32", "large/bf16"),
}
TIMED_STEPS = {"convolutions": 2000, "transformer": 1000, "large": 100}


class Training:
    """In a folder of its own, with a suite that watches it."""

    def __init__(self, name: str, out: Path, steps: int) -> None:
        self.name = name
        self.folder = out / name.replace("/", "-")
        self.folder.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("training.py"), self.folder)
        self.words = ["training.py", *name.split("/"), str(steps)]

    def set_device(self, device: str) -> None:
        step = {"stage": "train", "device": device, "run": ["python", *self.words], "watch": True}
        (self.folder / "suite.yaml").write_text(json.dumps({"steps": {"train": step}}))

    def harness(self, title: str, *words: str, **settings: str) -> str:
        """The verdict, with how a red begins."""
        out = self.folder.with_suffix(".runs") / title
        out.parent.mkdir(exist_ok=True)
        count = 2 if words[0] == "golden" else 1
        argv = [sys.executable, "-m", "harness", *words[:count], f"--out={out}", *words[count:]]
        with out.with_suffix(".txt").open("w") as console:
            env = os.environ | settings
            code = subprocess.call(argv, env=env, cwd=self.folder, stdout=console, stderr=console)
        if code != 1:
            return f"exit {code}" if code else "green"
        stories = [v.story for step in load_run(out).steps for v in step.verdicts if v.story]
        return f"red: {stories[0][0][1]} ({stories[0][1][0]})" if stories else "red"

    def check(self, device: str) -> str:
        return self.harness("check", "check", f"--device={device}", "--", "python", *self.words)

    def record(self, device: str) -> str:
        self.set_device(device)
        return self.harness(f"{device}-golden", "golden", "update", "suite.yaml")

    def run(self, title: str, **settings: str) -> str:
        return self.harness(title, "run", "suite.yaml", **settings)


def _verdicts(training: Training, device: str) -> None:
    cost_of([sys.executable, *training.words], training.folder)  # which fills the compiler's cache
    with ThreadPoolExecutor(1 + REPEATS + len(FAULTS)) as pool:
        check = pool.submit(training.check, device)
        recorded = training.record(device)
        runs = [pool.submit(training.run, f"repeat-{number}") for number in range(REPEATS)]
        runs += [pool.submit(training.run, fault, FAULT=fault) for fault in FAULTS]
    print_row(training.name, check.result(), recorded, *(run.result() for run in runs))


def _from_the_cpu(training: Training, device: str) -> None:
    recorded = training.record("cpu")
    training.set_device(device)
    runs = training.run("moved"), training.run("moved-no-tf32", NVIDIA_TF32_OVERRIDE="0")
    print_row(f"{training.name}, with a golden from the CPU", "", recorded, *runs)


def _cost(training: Training, device: str) -> None:
    bare = cost_of([sys.executable, *training.words], training.folder)
    words = "-m", "harness", "check", f"--device={device}", "--out=run", "--", "python"
    watched = cost_of([sys.executable, *words, *training.words], training.folder)
    run = load_run(training.folder / "run")
    log = "".join(path.read_text() for path in run.folder.rglob("*.log"))
    loops = [float(re.findall(r"the steps took (\S+)", text)[0]) for text in (bare.printed, log)]
    steps = int(training.words[-1])
    paces = (f"{1000 * seconds / steps:.1f} ms" for seconds in loops)
    totals = f"{bare.seconds:.1f} s", f"{watched.seconds:.1f} s"
    print_row(f"{training.name}, {steps:,} steps", *paces, *totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=TRAININGS)
    parser.add_argument("trainings", nargs="*", metavar="MODEL/WAY", help="as in transformer/bf16")
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    arguments = parser.parse_intermixed_args()
    names = arguments.trainings or TRAININGS[arguments.what]
    device = arguments.device
    with tempfile.TemporaryDirectory() as scratch:
        out = (arguments.out or Path(scratch)).absolute()
        if arguments.what == "cost":
            print_header("Training", "A bare step", "A watched step", "Bare run", "check")
            for name in names:
                _cost(Training(name, out, TIMED_STEPS[name.partition("/")[0]]), device)
            return
        print_header("Training", "check", "golden update", *["Repeat"] * REPEATS, *FAULTS)
        plain = [name for name in names if name.endswith("/fp32")]
        with ThreadPoolExecutor(len(names) + len(plain)) as pool:
            tasks = [pool.submit(_verdicts, Training(name, out, STEPS), device) for name in names]
            moved = [Training(name, out / "moved", STEPS) for name in plain]
            tasks += [pool.submit(_from_the_cpu, training, device) for training in moved]
        for task in tasks:
            task.result()


if __name__ == "__main__":
    main()
