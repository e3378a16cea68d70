"""The files that TIPC's shell driver leaves under test_tipc/output."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harness.checks.verdict import PASSED, SKIPPED
from harness.records import Run
from harness.suite.plan import Step


@contextmanager
def holding_output_folders(steps: Sequence[Step]) -> Iterator[None]:
    """Classic configs fix their output paths, so a second run of one waits for the first."""
    with ExitStack() as stack:
        for folder in sorted({step.cwd / step.driver.folder for step in steps if step.driver}):
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / ".lock")
            try:
                stack.enter_context(lock.acquire(timeout=0))
            except Timeout:
                print(f"waiting for another run that uses {folder}", flush=True)
                stack.enter_context(lock)
        yield


def write_driver_logs(steps: Sequence[Step], run: Run) -> None:
    """A line of results_python.log for each step that ran, and its log under the driver's name."""
    records = {record.key: record for record in run.steps}
    for step in steps:
        entry, record = step.driver, records[step.key]
        if entry is None or record.status == SKIPPED:
            continue
        command = shlex.join(step.argv) + ("" if step.stage == "train" else f" > {entry.log} 2>&1 ")
        outcome = "successfully" if record.status == PASSED else "failed"
        line = f"Run {outcome} with command - {entry.model} - {command} - {entry.log}"
        with Path(step.cwd, entry.folder, "results_python.log").open("a", encoding="utf-8") as file:
            file.write(f"\x1b[33m {line} \x1b[0m\n")
        if run.log(record).exists():
            point(step.cwd / entry.log, run.log(record))


def point(link: Path, target: Path) -> None:
    """Make or replace a symbolic link in one move."""
    link.parent.mkdir(parents=True, exist_ok=True)
    draft = link.with_name(f".{link.name}.{os.getpid()}")
    draft.symlink_to(target)
    draft.replace(link)
