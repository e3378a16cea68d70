"""What a run prints: live progress on a terminal, plain lines anywhere else."""

import sys
from typing import TYPE_CHECKING, Any

from rich import progress
from rich.console import Console
from rich.text import Text

from harness.checks.verdict import FAILED, PASSED, SKIPPED
from harness.records import StepRecord
from harness.suite.plan import Step, log_file
from tipc_common.errors import some

if TYPE_CHECKING:
    from harness.report.table import Outcome

COLOURS = {PASSED: "green", FAILED: "bold red", SKIPPED: "yellow"}
MOST_FAILURES_SHOWN = 6


def _console() -> Console:
    return Console(soft_wrap=True, markup=False, highlight=False, emoji=False)


class Progress:
    def __init__(self, total: int, done: int, with_suite: bool) -> None:
        self.total, self.done, self.with_suite = total, done, with_suite
        self.console, self.tasks = _console(), dict[str, progress.TaskID]()
        self.live = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            console=self.console,
            transient=True,
        )

    def __enter__(self) -> "Progress":
        if sys.stdout.isatty():
            self.live.start()
        return self

    def __exit__(self, *_: Any) -> None:
        if self.live.live.is_started:
            self.live.stop()

    def started(self, step: Step) -> None:
        self.tasks[step.key] = self.live.add_task(step.key if self.with_suite else step.name)

    def ended(self, record: StepRecord) -> None:
        if record.key in self.tasks:
            self.live.remove_task(self.tasks.pop(record.key))
        self.done += 1
        failed = [verdict.check for verdict in record.verdicts if verdict.status == FAILED]
        note = f"{record.seconds:.1f} s" + f"  {some(failed, 3)}" * bool(failed)
        self.console.print(
            Text.assemble(
                f"[{self.done:>{len(str(self.total))}}/{self.total}] ",
                (f"{record.status:<8}", COLOURS[record.status]),
                f"{record.key if self.with_suite else record.name:<34} ",
                (record.verdicts[0].message if record.status == SKIPPED else note, "dim"),
            )
        )


def print_summary(outcome: "Outcome") -> None:
    console, run = _console(), outcome.run
    if len(outcome.accuracy):
        console.print()
    for row in outcome.accuracy.itertuples():
        known = isinstance(row.acc_low, float) and row.acc_low >= 0
        interval = (
            f"  ({row.acc_low:.1%} to {row.acc_high:.1%}, {row.samples} samples)" if known else ""
        )
        console.print(f"{row.dataset:<24} acc {row.acc:6.1%}{interval}")
    if skips := outcome.skips():
        console.print()
    for reason, steps in list(skips.items())[:MOST_FAILURES_SHOWN]:
        console.print(Text.assemble(("skipped", COLOURS[SKIPPED]), f" {some(steps, 3)}: {reason}"))
    failures = outcome.rows(FAILED)
    for row in failures[:MOST_FAILURES_SHOWN]:
        title = f"\n{row['step']}: {row['check']}"
        console.print(Text.assemble((title, COLOURS[FAILED]), f"\n  {row['message']}"))
    if failures:
        first = failures[0]
        if len(failures) > MOST_FAILURES_SHOWN:
            console.print(f"\nand {len(failures) - MOST_FAILURES_SHOWN} more in the report")
        console.print(
            f"\nTo run the first again: {outcome.reproduce(first['suite'], first['step'])}"
        )
        if (log := log_file(run.folder, f"{first['suite']}/{first['step']}")).exists():
            console.print(f"Its log: {log}")
    verdict = (f"\n{outcome.word.upper()}", f"bold {COLOURS[outcome.word]}")
    console.print(Text.assemble(verdict, f"  {run.title}: {outcome.tally}, in {run.seconds:.0f} s"))
    console.print(f"Report: {run.folder / 'report.html'}")
