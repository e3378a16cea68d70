"""`report.html`: one file, with no script and nothing to fetch."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import jinja2

from harness.checks.arrays.curve import thinned
from harness.plan.model import STAGES
from harness.record.environment import NUMERIC_PACKAGES, differences, flat
from harness.record.log_errors import log_tail
from harness.record.run import Run, StepRecord
from harness.report import history
from harness.report.page import charts
from harness.report.table import Outcome, records_of
from harness.text.misreads import misreads
from harness.verdict import FAILED, SKIPPED
from tipc_common.render import duration, percent, printable

# These bound the page's size; the CSV files hold everything.
MAX_STEPS = 400
MAX_PANELS = 10
LOG_LINES = 30

Panel = dict[str, Any]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("harness.report.page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
PAGES.filters |= {
    "number": _number,
    "percent": percent,
    "duration": duration,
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


def _curves(run: Run, step: StepRecord) -> Iterator[Panel]:
    curve = run.outputs(step).curve
    verdicts = {verdict.detail.get("column"): verdict for verdict in step.verdicts}
    for column in (name for name in curve if name not in ("step", "lr")):
        lines = {}
        if verdict := verdicts.get(column):
            expected = verdict.detail["steps"], verdict.detail["expected"]
            lines["expected"] = list(zip(*expected, strict=True))
        lines["observed"] = list(zip(thinned(curve["step"]), thinned(curve[column]), strict=True))
        if (verdict or column == "loss") and (chart := charts.line_chart(lines)):
            yield {"column": column, "chart": chart, "verdict": verdict}


def _layers(run: Run, step: StepRecord) -> Iterator[Panel]:
    for verdict in step.verdicts:
        if errors := verdict.detail.get("errors"):
            yield {"verdict": verdict, **charts.error_bars(errors, verdict.limit)}
        if shares := verdict.detail.get("shares"):  # a watched step, in a run of format 2
            yield {"verdict": verdict, **charts.error_bars(shares, 1)}


def _watched(run: Run, step: StepRecord) -> Iterator[Panel]:
    shown = {name: part for verdict in step.verdicts for name, part in verdict.detail.items()}
    drawn = ((curve["title"], charts.band_chart(curve)) for curve in shown.get("curves", ()))
    panel = {
        "charts": [(title, chart) for title, chart in drawn if chart],
        "results": shown.get("results"),
        "tree": None,
    }
    if tree := shown.get("tree"):
        panel["tree"] = charts.model_tree(tree["model"], tree["leaves"])
        panel["tree_title"] = (
            "Layers" if tree["kind"] == "layer" else f"By parameter: {tree['kind']}"
        )
    if any(panel.values()):
        yield panel


def _misreads(run: Run, step: StepRecord) -> Iterator[Panel]:
    if "acc" in step.metrics and (found := misreads(run.results(step), step.verdicts)):
        yield {"found": found}


def _panels(
    run: Run, steps: Sequence[StepRecord], of_step: Callable[[Run, StepRecord], Iterator[Panel]]
) -> list[Panel]:
    panels: list[Panel] = []
    for step in steps:
        with suppress(Exception):  # a file that cannot be drawn must not cost the page
            panels += [{"step": step, **panel} for panel in of_step(run, step)]
        if len(panels) >= MAX_PANELS:
            break
    return panels[:MAX_PANELS]


def _trends(runs: Sequence[Run]) -> list[tuple[str, Panel]]:
    lines = list(history.trends(runs).items())[:MAX_PANELS]
    drawn = ((name, charts.line_chart({"observed": line})) for name, line in lines)
    return [(name, chart) for name, chart in drawn if chart]


def _first_failure(outcome: Outcome, streaks: Sequence[history.Streak]) -> dict[str, Any] | None:
    for row in outcome.rows(FAILED)[:1]:
        run = outcome.run
        key = (row["suite"], row["step"], row["check"])
        step = next(s for s in run.records if (s.suite, s.name) == key[:2])
        streak = next((streak for streak in streaks if streak.key == key), None)
        moved = []
        if streak and streak.last_green:
            moved = list(
                differences(flat(streak.last_green.environment), flat(streak.since.environment))
            )
        command = outcome.reproduce(row["suite"], row["step"])
        row["story"] = outcome.story(row)
        return row | {"record": step, "streak": streak, "moved": moved, "command": command}
    return None


def render(outcome: Outcome, earlier: Sequence[Run]) -> bytes:
    run = outcome.run
    runs = [*earlier, outcome.run]
    worst_first = sorted(run.records, key=lambda step: step.status != FAILED)[:MAX_STEPS]
    chosen = set(map(id, worst_first))
    steps = [step for step in run.records if id(step) in chosen]
    streaks = history.streaks(runs) if earlier else []
    facts = flat(run.environment)
    packages = run.environment["packages"]
    page = PAGES.get_template("report.html").render(
        outcome=outcome,
        run=run,
        runs=runs,
        steps=steps,
        anchors={step.key: f"step{number}" for number, step in enumerate(steps)},
        first=_first_failure(outcome, streaks),
        matrix=_matrix(steps),
        accuracy=records_of(outcome.accuracy)[:MAX_STEPS],
        curves=_panels(run, worst_first, _curves),
        watched=_panels(run, worst_first, _watched),
        layers=_panels(run, worst_first, _layers),
        misreads=_panels(run, worst_first, _misreads),
        tails={
            s.key: log_tail(run.log(s), LOG_LINES) for s in worst_first[:50] if s.status == FAILED
        },
        timed=[step for step in steps if step.seconds and step.status != SKIPPED],
        streaks=streaks[:50],
        flakes=history.flakes(runs),
        trends=_trends(runs),
        facts={
            k: v for k, v in facts.items() if k not in packages or k.startswith(NUMERIC_PACKAGES)
        },
    )
    return printable(page).encode(errors="backslashreplace")
