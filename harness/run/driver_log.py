"""The files that TIPC's shell driver leaves under test_tipc/output."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harness.plan.model import Step
from harness.record.open_run import OpenRun
from harness.verdict import PASSED, SKIPPED
from tipc_common.files import atomic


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


def write_driver_logs(steps: Sequence[Step], opened: OpenRun) -> None:
    """For each step that ran: a line of the status file, and its log under the driver's name."""
    run = opened.run
    records = {record.key: record for record in run.steps}
    for step in steps:
        entry = step.driver
        record = records[step.key]
        if entry is None or not entry.status_file or record.status == SKIPPED:
            continue
        command = shlex.join(step.argv) + ("" if step.stage == "train" else f" > {entry.log} 2>&1 ")
        outcome = "successfully" if record.status == PASSED else "failed"
        line = f"Run {outcome} with command - {entry.model} - {command} - {entry.log}"
        Path(step.cwd, entry.folder).mkdir(parents=True, exist_ok=True)
        with Path(step.cwd, entry.folder, entry.status_file).open("a", encoding="utf-8") as file:
            file.write(f"\x1b[33m {opened.redactor.text(line)} \x1b[0m\n")
        if run.log(record).exists():
            link = step.cwd / entry.log
            if not link.is_symlink():  # it is a log that the shell driver wrote
                atomic.set_aside([link])
            atomic.link(link, run.log(record))
