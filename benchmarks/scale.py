"""Start-up time and memory of the training loader through one epoch of a large LMDB."""

import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.scratch import CHECKOUT, print_header, print_row
from rscan.config import load_config
from rscan.data.batches import TrainingBatches
from rscan.data.sets import open_configured
from rscan.data.store import write_lmdb

SIZES = (100_000, 1_000_000)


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


def main() -> None:
    image = cv2.imencode(".jpg", np.full((16, 16, 3), 128, np.uint8))[1].tobytes()
    print_header("Samples", "To the first batch", "Memory then", "Most during the epoch")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_lmdb(Path(folder, "set"), islice(cycle([(image, "word")]), size))
            subprocess.run([sys.executable, "-m", "benchmarks.scale", folder], check=True)


if __name__ == "__main__":
    one_epoch(sys.argv[1]) if sys.argv[1:] else main()
