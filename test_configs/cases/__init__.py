"""Steps of the lite suite that take many small cases through rscan in one process.

They assert nothing: each writes what it saw, and the suite holds that against the goldens.
"""

import csv
import io
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from harness.probe import record
from harness.probe.results import Results
from rscan.cli import main
from tipc_common.bundled import ROOT

IMAGES = ROOT / "golden/images"
MODEL = ROOT / "golden/lite/model"
RATES = ("fps", "ips")
MACHINE_FACTS = ("threads", "MKL_DEBUG_CPU_TYPE", "NVIDIA_TF32_OVERRIDE")
_STEP_LINE = re.compile(r"epoch: \[(\d+)/(\d+)\], global_step: (\d+), (.*?)ips")
_COUNTS = re.compile(
    r"\d+ of (?:its |the )?[\d ]*(?:training )?(?:labels|characters)|trained with \S+"
)


def table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Cases:
    def __init__(self, results: Results) -> None:
        self.results = results

    def exact(self, name: str, value: object) -> None:
        text = json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
        self.results.add(f"exact/{name}", text.replace(str(ROOT), "ROOT"))

    def call(self, *words: object, code: int = 0) -> str:
        """Call the command line, and return what it printed."""
        with redirect_stdout(io.StringIO()) as printed:
            returned = main(list(map(str, words)))
        if returned != code:
            raise SystemExit(f"{printed.getvalue()}Error: {words[0]} gave {returned}, not {code}")
        return printed.getvalue()

    def rscan(self, name: str, *words: object, code: int = 0) -> str:
        """Call a model command, and keep all that it leaves."""
        folder = Path("results", name)
        began = time.monotonic()
        printed = self.call(words[0], f"--results={folder}", *words[1:], code=code)
        seconds = time.monotonic() - began
        self.exact(f"{name}/counted", _COUNTS.findall(printed))
        shown_rates = re.findall(r"[fi]ps: ?([\d.]+)", printed)
        self.exact(f"{name}/rates", all(float(rate) * seconds > 1 for rate in shown_rates))
        if folder.exists():  # only rank 0 writes
            self._keep_summary(name, folder, seconds)
            self._keep_tables(name, folder)
            self._keep_arrays(name, folder)
        for epoch, epochs, step, figures in _STEP_LINE.findall(printed):
            shown = [float(number) for number in re.findall(r": (\S+),", figures)]
            self.results.add(f"logged/{name}", [int(epoch), int(epochs), int(step), *shown])
        return printed

    def _keep_summary(self, name: str, folder: Path, seconds: float) -> None:
        """No rate repeats, but each must allow for one sample in the whole call's time."""
        for path in sorted(folder.glob("*.json")):
            content: dict[str, Any] = json.loads(path.read_text())
            if "loss" in content:
                self.results.add(f"curve/{name}/last loss", [content.pop("loss")])
            timed = [key for key in RATES if content.pop(key, 0) * seconds > 1]
            content["bytes"] = content.get("bytes", 0) > 1_000_000
            content["model"] = Path(content.get("model", "")).name  # not the scratch folder's
            kept = {key: value for key, value in content.items() if key not in MACHINE_FACTS}
            self.exact(f"{name}/{path.stem}", [kept, timed])

    def _keep_tables(self, name: str, folder: Path) -> None:
        for path in sorted(folder.glob("*.csv")):
            rows = table(path)
            if path.stem == "curve" and rows:
                values = np.array([[float(cell) for cell in row.values()] for row in rows])
                for column, cells in zip(
                    rows[0], np.nan_to_num(values.T, nan=-1, posinf=-1), strict=True
                ):
                    self.results.add(f"curve/{name}/{column}", cells)
                continue
            if path.stem == "samples":
                self.results.add(f"confidence/{name}", [float(r.pop("confidence")) for r in rows])
            self.exact(f"{name}/{path.stem}", rows)

    def _keep_arrays(self, name: str, folder: Path) -> None:
        if not (folder / "tensors.npz").exists():
            return
        arrays = np.load(folder / "tensors.npz")
        self.exact(f"{name}/batches", sum(key.startswith("batch/") for key in arrays))
        for key, array in arrays.items():
            group, _, rest = key.partition("/")
            if key == "ids":
                self.exact(f"{name}/ids", array.tolist())
            elif key == "logits":
                self.results.add(f"logits/{name}", array, decoding="greedy")
            elif group in ("layer", "batch"):
                self.results.add(f"{group}/{name}/{rest}", array)
            elif group == "state":
                self.results.add(f"trained/{name}/{rest}", array)


@contextmanager
def cases() -> Iterator[Cases]:
    """They run in a scratch folder. Of several ranks, the first one's results count."""
    leader = os.environ.get("PADDLE_TRAINER_ID", "0") == "0"
    with (
        tempfile.TemporaryDirectory() as scratch,
        record(folder=None if leader else scratch) as out,
    ):
        os.environ.pop("TIPC_RESULTS", None)
        os.chdir(scratch)
        yield Cases(out)
