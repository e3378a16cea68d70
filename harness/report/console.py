"""What a run prints: live progress on a terminal, plain lines anywhere else."""

import json
import shlex
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from rich import progress
from rich.console import Console
from rich.text import Text

from harness.plan.model import Step, idle_file, log_file
from harness.record.run import RULES_CHECK, FailedAttempt, Run, StepRecord
from harness.verdict import FAILED, FLAKY, PASSED, SKIPPED
from tipc_common.errors import some

if TYPE_CHECKING:
    from harness.report.table import Outcome

COLOURS = {PASSED: "green", FAILED: "bold red", SKIPPED: "yellow", FLAKY: "yellow"}
LISTEN_EVERY_S = 0.25
MAX_SHOWN = 6
MAX_CHANGES_SHOWN = 12


def _console(quiet: bool = False) -> Console:
    return Console(soft_wrap=True, markup=False, highlight=False, emoji=False, quiet=quiet)


def _story_lines(step: str, story: Sequence[Sequence[str]]) -> tuple[str, str]:
    """Its title, and the lines below that."""
    body = "".join(f"\n  {label:<9} {text}" for label, text in story[1:])
    return f"{step} {story[0][1]}", body


class Progress:
    def __init__(self, run: Path, total: int, done: int, with_suite: bool, quiet: bool) -> None:
        self.run = run
        self.total = total
        self.done = done
        self.with_suite = with_suite
        self.console = _console(quiet)
        self.tasks = dict[str, progress.TaskID]()
        self.live = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            console=self.console,
            transient=True,
        )
        self._over = Event()
        self._listener = Thread(target=self._tell_of_idle_steps, daemon=True)

    def __enter__(self) -> "Progress":
        if sys.stdout.isatty() and not self.console.quiet:
            self.live.start()
        self._listener.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._over.set()
        self._listener.join()
        if self.live.live.is_started:
            self.live.stop()

    def _tell_of_idle_steps(self) -> None:
        while not self._over.wait(LISTEN_EVERY_S):
            for key in list(self.tasks):
                self._tell_if_idle(key)

    def _tell_if_idle(self, key: str) -> None:
        """Even in a quiet run, as the user is waiting for it."""
        note = idle_file(self.run, key)
        with suppress(OSError, ValueError):
            story = json.loads(note.read_bytes())
            note.unlink()
            title, body = _story_lines(key if self.with_suite else key.partition("/")[2], story)
            console = _console() if self.console.quiet else self.console
            console.print(Text.assemble((title, COLOURS[SKIPPED]), body))

    def started(self, step: Step) -> None:
        self.tasks[step.key] = self.live.add_task(step.key if self.with_suite else step.name)

    def _stopped(self, record: StepRecord) -> None:
        if record.key in self.tasks:
            self.live.remove_task(self.tasks.pop(record.key))
            self._tell_if_idle(record.key)

    def retrying(self, record: StepRecord, failure: FailedAttempt) -> None:
        self._stopped(record)
        title = f"{record.key if self.with_suite else record.name} failed, and runs again: "
        self.console.print(Text.assemble((title, COLOURS[SKIPPED]), failure.message))

    def ended(self, record: StepRecord) -> None:
        self._stopped(record)
        status = FLAKY if record.flaky else record.status
        self.done += 1
        failed = [verdict.check for verdict in record.verdicts if verdict.status == FAILED]
        where = f" on {record.node}" if record.node else ""
        note = f"{record.seconds:.1f} s{where}  {some(failed, 3) or record.seen}".rstrip()
        self.console.print(
            Text.assemble(
                f"[{self.done:>{len(str(self.total))}}/{self.total}] ",
                (f"{status:<8}", COLOURS[status]),
                f"{record.key if self.with_suite else record.name:<34} ",
                (record.verdicts[0].message if record.status == SKIPPED else note, "dim"),
            )
        )


def _print_accuracy(console: Console, outcome: "Outcome") -> None:
    if len(outcome.accuracy):
        console.print()
    for row in outcome.accuracy.itertuples():
        line = f"{outcome.name(row.suite, row.dataset):<24} {row.metric} {row.acc:6.1%}"
        if isinstance(row.previous, float) and abs(row.previous - row.acc) >= 0.0005:
            line += f", was {row.previous:.1%}"
        if isinstance(row.acc_low, float) and row.acc_low >= 0:
            line += f"  ({row.acc_low:.1%} to {row.acc_high:.1%}, {row.samples} samples)"
        console.print(
            f"{line}  {' on '.join(map(str, filter(None, (row.model, row.engine))))}".rstrip()
        )


def _print_groups(console: Console, word: str, groups: dict[str, list[str]]) -> None:
    if groups:
        console.print()
    for text, steps in list(groups.items())[:MAX_SHOWN]:
        console.print(Text.assemble((word, COLOURS[SKIPPED]), f" {some(steps, 3)}: {text}"))
    if len(groups) > MAX_SHOWN:
        console.print(f"and {len(groups) - MAX_SHOWN} more in the report")


def _for_this_shell(command: str) -> str:
    """With the program's path if its environment is not activated, as under nox."""
    program, _, rest = command.partition(" ")
    installed = Path(sys.executable).with_name(program)
    if shutil.which(program) or not installed.exists():
        return command
    return f"{shlex.quote(str(installed))} {rest}"


def _print_failures(console: Console, outcome: "Outcome") -> None:
    failures = outcome.rows(FAILED)
    if not failures:
        return
    if outcome.has_several_suites:  # each suite's first comes before any suite's second
        turns: dict[str, Iterator[int]] = defaultdict(count)
        failures.sort(key=lambda row: next(turns[row["suite"]]))
    told = set()
    for row in failures[:MAX_SHOWN]:
        name = outcome.name(row["suite"], row["step"])
        title = f"\n{name}: {row['check']}"
        body = f"\n{row['message']}".replace("\n", "\n  ")
        if story := outcome.story(row):
            if (row["suite"], row["step"]) in told:  # a step's first story includes the later ones
                continue
            told.add((row["suite"], row["step"]))
            title, body = _story_lines(f"\n{name}", story)
        console.print(Text.assemble((title, COLOURS[FAILED]), body))
    if len(failures) > MAX_SHOWN:
        console.print(f"\nand {len(failures) - MAX_SHOWN} more in the report")
    if outcome.changes:
        lines = [f"{kind:<8} {text}" for kind, text in outcome.changes]
        console.print(
            f"\nSince the {outcome.reference}:\n  " + some(lines, MAX_CHANGES_SHOWN, "\n  ")
        )
    first = failures[0]
    again = _for_this_shell(outcome.reproduce(first["suite"], first["step"]))
    if (cwd := outcome.run.request.cwd) != str(Path.cwd()):  # it was resumed from elsewhere
        again = f"(cd {shlex.quote(cwd)} && {again})"
    console.print(f"\nTo run the first again: {again}")
    if (log := log_file(outcome.run.folder, f"{first['suite']}/{first['step']}")).exists():
        console.print(f"Its log: {log}")
    if outcome.accept:
        console.print(f"If the change is intended: {_for_this_shell(outcome.accept)}")


def _flakes(outcome: "Outcome") -> dict[str, list[str]]:
    steps = defaultdict(list)
    for step in outcome.flaky:
        steps[step.attempts_told].append(outcome.name_of(step))
    return steps


def print_summary(outcome: "Outcome") -> None:
    console = _console()
    run = outcome.run
    _print_accuracy(console, outcome)
    _print_groups(console, "warning", outcome.warnings())
    _print_groups(console, "not seen in", outcome.blind_spots())
    _print_groups(console, "skipped", outcome.skips())
    _print_groups(console, FLAKY, _flakes(outcome))
    _print_failures(console, outcome)
    verdict = (f"\n{outcome.word.upper()}", f"bold {COLOURS[outcome.word]}")
    caveat = (f"; {outcome.caveat}" if outcome.caveat else "", COLOURS[SKIPPED])
    tally = f"  {run.title}: {outcome.tally}, in {run.seconds:.0f} s"
    console.print(Text.assemble(verdict, tally, caveat))
    console.print(f"Report: {run.folder / 'report.html'}")


def print_findings(run: Run) -> None:
    """For `check`, whose run has one step and no golden."""
    console = _console()
    (record,) = run.steps
    rules = next(verdict for verdict in record.verdicts if verdict.check == RULES_CHECK)
    verdicts = [verdict for one in run.records for verdict in one.verdicts]
    problem = next((verdict for verdict in verdicts if verdict.status != PASSED), None)
    for text in rules.warnings:
        console.print(Text.assemble(("\nwarning ", COLOURS[SKIPPED]), text))
    if rules.blind_spots:
        console.print(
            Text.assemble(("\nnot seen ", COLOURS[SKIPPED]), "; ".join(rules.blind_spots))
        )
    if problem is None:
        console.print(Text.assemble(("\nPASSED ", COLOURS[PASSED]), rules.message))
    elif problem is rules and rules.status == FAILED:
        for text in rules.message.splitlines():
            console.print(Text.assemble(("\nFAILED ", COLOURS[FAILED]), text))
        console.print("\nIf it is meant, name its rule with --allow.")
    else:
        console.print(Text.assemble(("\nNOT CHECKED ", COLOURS[FAILED]), problem.message))
    console.print(f"Log: {run.log(record)}")
