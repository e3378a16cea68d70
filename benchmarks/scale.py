"""Time and memory on large inputs: of the training loader, and of the harness's commands."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.cost.measuring import Cost, cost_of, cost_of_harness
from benchmarks.scratch import CHECKOUT, print_header, print_row
from rscan.config import load_config
from rscan.data.batches import TrainingBatches
from rscan.data.sets import open_configured
from rscan.data.store import write_lmdb

SIZES = (100_000, 1_000_000)
JOBS = {"steps": 100_000, "layers": 5_000, "processes": 8, "log": 10**9, "files": 10_000}
COMMANDS = ("init", "check", "update", "run", "against")


def one_epoch(folder: str) -> None:
    options = [f"Train.dataset.data_dir={folder}", "Train.loader.num_workers=0"]
    config = load_config(CHECKOUT / "test_configs/rec_full.yml", options)
    process = psutil.Process()
    section = config.data("Train")
    began = time.perf_counter()
    batches = TrainingBatches(open_configured(section.dataset), section, config.spec, 0, 0, 1)
    sizes = (process.memory_info().rss / 2**20 for _ in batches.epoch(0))
    first = next(sizes)
    start_up = time.perf_counter() - began
    print_row(
        f"{batches.samples:,}", f"{start_up:.2f} s", f"{first:.0f} MB", f"{max(sizes):.0f} MB"
    )


def loader() -> None:
    image = cv2.imencode(".jpg", np.full((16, 16, 3), 128, np.uint8))[1].tobytes()
    print_header("Samples", "To the first batch", "Memory then", "Most during the epoch")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_lmdb(Path(folder, "set"), islice(cycle([(image, "word")]), size))
            command = [sys.executable, "-m", "benchmarks.scale", "--epoch", folder]
            subprocess.run(command, check=True)


def _costs(
    job: str, size: int, commands: Sequence[str], folder: Path
) -> Iterator[tuple[str, Cost]]:
    folder.mkdir()
    shutil.copy(CHECKOUT / "benchmarks/cost/large_job.py", folder)
    program = ["large_job.py", job, str(size)]
    yield "bare", cost_of([sys.executable, *program], folder)
    shutil.rmtree(folder / "answers", ignore_errors=True)
    identity = "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"
    for words in (["init"], ["add", "."], ["commit", "-m", "job"]):
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)
    by_name = {
        "init": ["init", "--", "python", *program],
        "check": ["check", "--", "python", *program],
        "update": ["golden", "update", "suite.yaml"],
        "run": ["run", "suite.yaml"],
        "against": ["run", "suite.yaml", "--against=HEAD"],
    }
    needed = {"init", *commands, *(["update"] if "run" in commands else [])}
    for name in filter(needed.__contains__, COMMANDS):
        yield name, cost_of_harness(by_name[name], folder)
        shutil.rmtree(folder / "reports", ignore_errors=True)


def harness(jobs: Sequence[str], commands: Sequence[str], shares: Sequence[float]) -> None:
    """Nothing grows faster than its job if no cost rises by more than the size does."""
    print_header("Job", "Command", "Time", "CPU time", "CPU time over bare", "Largest process")
    for job, share in ((job, share) for job in jobs for share in shares):
        size = max(round(JOBS[job] * share), 1)
        costs = {}
        with tempfile.TemporaryDirectory() as scratch:
            for name, cost in _costs(job, size, commands, Path(scratch, "job")):
                costs[name] = cost
                times = (f"{seconds:.1f} s" for seconds in (cost.seconds, cost.cpu_seconds))
                ratio = f"{cost.cpu_seconds / costs['bare'].cpu_seconds:.1f}×"
                print_row(f"{job}: {size:,}", name, *times, ratio, f"{cost.peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="*", choices=JOBS, help="in place of the loader; or all")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--shares", nargs="+", type=float, default=(0.1, 1), help="of a job's size")
    parser.add_argument("--epoch", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.epoch:
        one_epoch(arguments.epoch)
    elif arguments.jobs is None:
        loader()
    else:
        harness(arguments.jobs or list(JOBS), arguments.commands, arguments.shares)


if __name__ == "__main__":
    main()
