"""The runs that a folder keeps: which is the baseline, and what a cache needs of them."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from harness.plan.model import Request
from harness.record.hashing import short_hash
from harness.record.run import Run, load_run
from harness.report.history import MAX_EARLIER_RUNS, in_order
from harness.verdict import FAILED
from tipc_common import results
from tipc_common.errors import InputError

KEPT_RESULTS = (results.SAMPLES, results.METRICS, results.COMPARED)


def runs_in(folder: Path) -> list[Run]:
    runs = []
    for place in sorted(folder.glob("[0-9]*")):
        with suppress(InputError):
            runs.append(load_run(place))
    return in_order(runs)


def _accuracies(run: Run) -> dict[str, float]:
    return {step.key: step.metrics["acc"] for step in run.steps if "acc" in step.metrics}


def _plan(request: Request) -> tuple[object, ...]:
    return request.suites, request.mode, request.data, request.only, sorted(request.values)


def _sets(run: Run) -> str:
    """What it scored: the steps, and their samples where they list them."""
    seen = {}
    for step in (step for step in run.steps if "acc" in step.metrics):
        seen[step.key] = step.metrics.get("samples"), ""
        with suppress(InputError):
            samples = run.outputs(step).samples
            seen[step.key] = len(samples), short_hash([samples.ids, samples.labels])
    return short_hash(seen)


def best_run(runs: list[Run], now: Run) -> Run | None:
    """The most accurate green one, so that many small drops cannot add up unseen.

    Only runs of the same goldens count, as an update accepts the model as it is; and of those,
    only runs of the sets that the last one scored.
    """
    green = [
        run
        for run in runs
        if _plan(run.request) == _plan(now.request) and not run.request.recording
        if run.expectations == now.expectations
        if _accuracies(run) and all(record.status != FAILED for record in run.records)
    ]
    latest = _sets(green[-1]) if green else ""
    alike = [run for run in green if _sets(run) == latest]
    return max(reversed(alike), key=lambda run: fmean(_accuracies(run).values()), default=None)


def _slim(run: Run) -> None:
    for path in (run.folder / "steps").glob("*/*/*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name not in KEPT_RESULTS:
            path.unlink()
    shutil.rmtree(run.folder / "noise", ignore_errors=True)


def prune(folder: Path) -> Iterator[str]:
    """Leave what trends and baselines need: recent and best runs, without weights or tensors."""
    runs = runs_in(folder)
    by_plan: dict[object, list[Run]] = {}
    for run in runs:
        by_plan.setdefault((run.request.suites, run.request.mode), []).append(run)
    kept = {run.folder for group in by_plan.values() for run in group[-MAX_EARLIER_RUNS:]}
    newest = {repr(_plan(run.request)): run for run in runs}.values()
    kept |= {best.folder for run in newest if (best := best_run(runs, run))}
    for run in runs:
        if run.folder in kept:
            _slim(run)
        else:
            shutil.rmtree(run.folder)
            yield run.folder.name
