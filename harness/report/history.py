"""Several runs in time: which checks went red when, and how the figures moved."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from harness.plan.model import THROUGHPUT
from harness.record.run import RESULTS_CHECK, RUN_CHECKS, Run, load_run
from harness.verdict import FAILED, PASSED
from tipc_common.errors import InputError

MAX_EARLIER_RUNS = 20
TRENDING_METRICS = ("acc", "loss")

CheckKey = tuple[str, str, str]  # suite, step, check


@dataclass(frozen=True)
class Streak:
    """A check that has been red, and its last stretch of failures."""

    key: CheckKey
    statuses: list[str]  # one a run; empty where the run lacks the check
    since: Run
    last_green: Run | None
    still_red: bool


def in_order(runs: Sequence[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: datetime.fromisoformat(run.started))


def _plan_of(run: Run) -> tuple[object, ...]:
    return run.request.suites, run.request.mode


def earlier_runs(run: Run) -> list[Run]:
    """Of the same suites and mode, from the folders beside this run's. Recordings do not count."""
    found = []
    for folder in sorted(run.folder.parent.iterdir(), reverse=True):
        if folder.name < run.folder.name and run.title.split()[0] in folder.name:
            with suppress(InputError):
                other = load_run(folder)
                if _plan_of(other) == _plan_of(run) and not other.request.recording:
                    found.append(other)
        if len(found) == MAX_EARLIER_RUNS:
            break
    return in_order(found)


def statuses(run: Run) -> dict[CheckKey, str]:
    """A step that has one check twice counts as red if either is."""
    found: dict[CheckKey, str] = {}
    for step in run.records:
        for verdict in step.verdicts:
            if found.get(key := (step.suite, step.name, verdict.check)) != FAILED:
                found[key] = verdict.status
    return found


def _silent_checks(run: Run) -> list[CheckKey]:
    keys = [(step.suite, step.name, RESULTS_CHECK) for step in run.steps if step.finished]
    suites = {run.title, *(step.suite for step in run.steps)}
    return keys + [(suite, "run", check) for suite in suites for check in RUN_CHECKS]


def streaks(runs: Sequence[Run]) -> list[Streak]:
    """A skip neither starts nor ends a stretch. Those still red come first."""
    tables = [statuses(run) for run in runs]
    found = []
    for run, table in zip(runs, tables, strict=True):  # these checks have a row only when red
        table |= {k: PASSED for k in _silent_checks(run) if k not in table}
    for key in dict.fromkeys(key for table in tables for key in table if table[key] == FAILED):
        row = [table.get(key, "") for table in tables]
        last_red = max(at for at, status in enumerate(row) if status == FAILED)
        green = max((at for at in range(last_red) if row[at] == PASSED), default=-1)
        since = runs[row.index(FAILED, green + 1)]
        before = runs[green] if green >= 0 else None
        found.append(Streak(key, row, since, before, PASSED not in row[last_red:]))
    return sorted(found, key=lambda streak: not streak.still_red)


def flakes(runs: Sequence[Run]) -> dict[str, int]:
    """In how many of the runs each step was flaky; the worst first."""
    return dict(Counter(s.key for run in runs for s in run.steps if s.flaky).most_common())


def trends(runs: Sequence[Run]) -> dict[str, list[tuple[float, float]]]:
    """Each figure's values, by the run's number from 1."""
    lines: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for number, run in enumerate(runs, 1):
        if not run.request.only:
            lines["seconds"].append((number, run.seconds))
        for step in run.steps:
            for name in filter(step.metrics.__contains__, TRENDING_METRICS):
                lines[f"{name} of {step.key}"].append((number, step.metrics[name]))
            if THROUGHPUT in step.metrics:
                lines[f"samples/s of {step.key}"].append((number, step.metrics[THROUGHPUT]))
            for name, value in step.scores.items():
                lines[f"{name} of {step.key}"].append((number, value))
    return {name: line for name, line in lines.items() if len(line) > 1}
