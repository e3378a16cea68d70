"""`report.html`: one file, with no script and nothing to fetch."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import jinja2

from harness import evidence
from harness.checks.curve import MOST_PLOTTED
from harness.checks.verdict import FAILED, SKIPPED, Uncheckable
from harness.records import Run, StepRecord
from harness.report import charts, history
from harness.report.misreads import misreads
from harness.report.table import Outcome, records_of
from harness.run.environment import NUMERIC_PACKAGES, differences, flat
from harness.suite.plan import STAGES

# These bound the page's size; the CSV files hold everything.
MOST_STEPS = 400
MOST_PANELS = 10
LOG_LINES = 30


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


def _percent(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("harness.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {
    "number": _number,
    "percent": _percent,
    "duration": _duration,
    "shell": shlex.join,
}


def _matrix(steps: Sequence[StepRecord]) -> dict[str, Any]:
    cells: dict[tuple[str, str], dict[str, list[StepRecord]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for step in steps:
        if step.device:
            engine = step.labels.get("engine") or str(step.runtime.get("engine", ""))
            cells[step.stage, engine.partition("+")[0]][step.device].append(step)
    return {
        "devices": sorted({device for row in cells.values() for device in row}),
        "rows": sorted(cells.items(), key=lambda row: (STAGES.index(row[0][0]), row[0][1])),
    }


def _curves(run: Run, steps: Sequence[StepRecord]) -> Iterator[dict[str, Any]]:
    for step in steps:
        with suppress(Uncheckable):
            curve = evidence.read_curve(run.results(step) / "curve.csv")
            every = slice(None, None, math.ceil(len(curve["step"]) / MOST_PLOTTED))
            verdicts = {v.detail.get("column"): v for v in step.verdicts}
            for column in (name for name in curve if name not in ("step", "lr")):
                lines, verdict = {}, verdicts.get(column)
                if verdict:
                    lines["expected"] = list(
                        zip(verdict.detail["steps"], verdict.detail["expected"], strict=True)
                    )
                lines["observed"] = list(
                    zip(curve["step"][every], curve[column][every], strict=True)
                )
                if (verdict or column == "loss") and (chart := charts.line_chart(lines)):
                    yield {"step": step, "column": column, "chart": chart, "verdict": verdict}


def _layers(steps: Sequence[StepRecord]) -> Iterator[dict[str, Any]]:
    for step in steps:
        for verdict in step.verdicts:
            if errors := verdict.detail.get("errors"):
                yield {"step": step, "verdict": verdict, **charts.error_bars(errors, verdict.limit)}


def _misreads(run: Run, steps: Sequence[StepRecord]) -> Iterator[dict[str, Any]]:
    for step in steps:
        if "acc" in step.metrics and (found := misreads(run.results(step), step.verdicts)):
            yield {"step": step, "found": found}


def _first_failure(outcome: Outcome, streaks: Sequence[history.Streak]) -> dict[str, Any] | None:
    for row in outcome.rows(FAILED)[:1]:
        run, key = outcome.run, (row["suite"], row["step"], row["check"])
        step = next(s for s in run.records if (s.suite, s.name) == key[:2])
        streak = next((streak for streak in streaks if streak.key == key), None)
        moved = []
        if streak and streak.last_green:
            moved = list(
                differences(flat(streak.last_green.environment), flat(streak.since.environment))
            )
        command = outcome.reproduce(row["suite"], row["step"])
        return row | {"record": step, "streak": streak, "moved": moved, "command": command}
    return None


def render(outcome: Outcome, earlier: Sequence[Run]) -> bytes:
    run, runs = outcome.run, [*earlier, outcome.run]
    worst_first = sorted(run.records, key=lambda step: step.status != FAILED)[:MOST_STEPS]
    chosen = set(map(id, worst_first))
    steps = [step for step in run.records if id(step) in chosen]
    streaks = history.streaks(runs) if earlier else []
    trends = {
        name: charts.line_chart({"observed": line}) for name, line in history.trends(runs).items()
    }
    facts, packages = flat(run.environment), run.environment["packages"]
    page = _PAGES.get_template("report.html").render(
        outcome=outcome,
        run=run,
        runs=runs,
        steps=steps,
        anchors={step.key: f"step{number}" for number, step in enumerate(steps)},
        first=_first_failure(outcome, streaks),
        matrix=_matrix(steps),
        accuracy=records_of(outcome.accuracy)[:MOST_STEPS],
        curves=list(islice(_curves(run, worst_first), MOST_PANELS)),
        layers=list(islice(_layers(worst_first), MOST_PANELS)),
        misreads=list(islice(_misreads(run, worst_first), MOST_PANELS)),
        tails={
            s.key: evidence.log_tail(run.log(s), LOG_LINES)
            for s in worst_first[:50]
            if s.status == FAILED
        },
        timed=[step for step in steps if step.seconds and step.status != SKIPPED],
        streaks=streaks[:50],
        trends=list(trends.items())[:MOST_PANELS],
        facts={
            k: v for k, v in facts.items() if k not in packages or k.startswith(NUMERIC_PACKAGES)
        },
    )
    return page.encode(errors="backslashreplace")
