"""The lite suite, run on the checkout or on an edited copy of it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from harness.record.run import Run, load_run
from tipc_common.render import markdown_row, markdown_table

CHECKOUT = Path(__file__).resolve().parent.parent
COPIED = ("rscan", "harness", "tipc_common", "configs", "golden", "test_configs")


class Edit(NamedTuple):
    file: str  # below rscan/
    old: str
    new: str

    def applied(self, root: Path) -> str:
        source = (root / "rscan" / self.file).read_text()
        if source.count(self.old) != 1:
            raise SystemExit(f"rscan/{self.file} has {source.count(self.old)} of {self.old!r}")
        return source.replace(self.old, self.new)


def output_folder(name: str) -> Path:
    folder = CHECKOUT / "reports" / name / f"{datetime.now():%Y%m%d-%H%M%S}"
    folder.mkdir(parents=True)
    return folder


def run_lite(
    out: Path, options: Sequence[str] = (), env: Mapping[str, str] = {}, edits: Iterable[Edit] = ()
) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) if edits else CHECKOUT
        for name in COPIED if edits else ():
            shutil.copytree(CHECKOUT / name, root / name)
        for edit in edits:
            (root / "rscan" / edit.file).write_text(edit.applied(root))
        command = [
            sys.executable,
            "-m",
            "harness",
            "run",
            "lite",
            "--device",
            "cpu",
            "--require-extras",
        ]
        subprocess.run(
            [*command, "--out", out, *options],
            cwd=root,
            env={**os.environ, **env, "PYTHONPATH": str(root)},
            stdout=subprocess.DEVNULL,
            check=False,
        )
    return load_run(out)


def print_row(*cells: object) -> None:
    print(markdown_row(cells), flush=True)


def print_header(*titles: str) -> None:
    print(markdown_table(titles))
