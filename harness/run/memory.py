"""The runs that a folder keeps, and which of them `--baseline best` holds a new one to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from harness.checks.metrics.speed import Speed
from harness.plan.model import Request
from harness.record.hashing import short_hash
from harness.record.run import Run, StepRecord, load_run
from harness.report.history import in_order
from harness.verdict import FAILED
from tipc_common.errors import InputError


def runs_in(folder: Path) -> list[Run]:
    runs = []
    for place in sorted(folder.glob("[0-9]*")):
        with suppress(InputError):
            runs.append(load_run(place))
    return in_order(runs)


def plan_of(request: Request) -> tuple[object, ...]:
    return request.suites, request.mode, request.data, request.only, tuple(sorted(request.values))


def speed_metrics(step: StepRecord) -> set[str]:
    """The metrics that its `speed` checks gate. Older runs do not say which those are."""
    verdicts = (verdict for verdict in step.verdicts if verdict.check == Speed.kind)
    return {verdict.detail.get("metric", "fps") for verdict in verdicts} & step.metrics.keys()


def _accuracies(run: Run) -> list[float]:
    return [step.metrics["acc"] for step in run.steps if "acc" in step.metrics]


def _sets(run: Run) -> dict[str, object]:
    """What each step scored: its samples where it lists them, or else their number."""
    seen: dict[str, object] = {}
    for step in (step for step in run.steps if "acc" in step.metrics):
        seen[step.key] = step.metrics.get("samples")
        with suppress(InputError):
            samples = run.outputs(step).samples
            seen[step.key] = short_hash([list(samples.ids), list(samples.labels)])
    return seen


def comparable_runs(runs: list[Run], now: Run) -> list[Run]:
    """The green ones. Each step is held to its best among them, so small drops cannot add up.

    Only runs of the same goldens count, as an update accepts the model as it is; and of those,
    only runs of the sets that the last one scored.
    """
    plans = plan_of(now.request), plan_of(replace(now.request, only=()))
    green = [
        run
        for run in runs
        if plan_of(run.request) in plans and not run.request.recording
        if run.expectations == now.expectations
        if all(record.status != FAILED for record in run.records)
        if _accuracies(run) or any(map(speed_metrics, run.steps))
    ]
    sets = list(map(_sets, green))
    latest = {key: scored for of_run in sets for key, scored in of_run.items()}
    return [run for run, own in zip(green, sets, strict=True) if own.items() <= latest.items()]


def most_accurate(runs: Sequence[Run]) -> Run | None:
    """The newest, among equals."""
    return max(reversed(runs), key=lambda run: fmean(_accuracies(run) or [0]), default=None)
