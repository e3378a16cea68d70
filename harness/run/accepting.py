"""Updating goldens, as a sequence: run, review, measure the noise, write."""

from dataclasses import dataclass, replace
from pathlib import Path

from harness.golden import update
from harness.golden.missing_limits import measured_limits, unset_limits
from harness.golden.tolerances import Tolerances, store_tolerances
from harness.golden.update import Change, Judged
from harness.judge.step import Judge
from harness.plan import make_plan
from harness.plan.model import Request, Suite, all_steps
from harness.record.hashing import RUN_FILE
from harness.record.open_run import OpenRun
from harness.run.calibration import Calibration
from harness.run.lifecycle import execute_run
from harness.run.meanwhile import loading_meanwhile
from harness.run.opening import new_run, reopen_run
from tipc_common.errors import InputError, some


@dataclass(frozen=True)
class Review:
    """A finished run, held against today's goldens."""

    opened: OpenRun
    judge: Judge
    suites: list[Suite]
    judged: dict[str, Judged]  # the steps that finished, by their keys
    changes: list[Change]
    failed: list[str]  # gates that no golden would mend

    @property
    def pending(self) -> list[Change]:
        return [change for change in self.changes if change.state != "unchanged"]


def only_gated(request: Request, suites: list[Suite]) -> Request:
    """Without the steps that have no checks, unless the others need them."""
    steps = all_steps(suites)
    gated = tuple(step.key for step in steps if step.checks)
    has_mean = any(suite.mean_margin is not None for suite in suites)
    is_whole = request.only or has_mean or len(gated) == len(steps)
    return request if is_whole else replace(request, only=gated)


def finished_run(request: Request, out: Path | None, jobs: int | None, writing: bool) -> OpenRun:
    """The run that the request names, or else a new one."""
    request = replace(request, recording=True)
    named = Path(request.suites[0])
    is_stored = len(request.suites) == 1 and (named / RUN_FILE).exists()
    opened = reopen_run(named, request.values, to_continue=False) if is_stored else None
    if opened and opened.request.against:
        raise InputError(f"{named} was compared with a commit, and not with the stored goldens")
    suites = opened.suites if opened else make_plan(request, Path("RUN"))
    if not any(step.checks for step in all_steps(suites)):
        raise InputError("no check of this plan has a golden")
    if writing:
        update.prepare_folders(suites)
    if opened is None:
        opened = new_run(only_gated(request, suites), out)
        with loading_meanwhile(opened.steps):
            execute_run(opened, jobs)
        from harness.report.write import write_reports

        write_reports(opened.run)
        print()
    return opened


def review_of(opened: OpenRun) -> Review:
    """Its steps are judged again, as the goldens may have changed since they ran."""
    run = opened.run
    judge = Judge(opened)
    # A golden's maker is the first step of the whole plan, whatever --only picked.
    suites = make_plan(replace(opened.request, only=()), run.folder)
    judged = {}
    for step in all_steps(suites):
        record = judge.records.get(step.key)
        if record and record.finished:
            context = judge.context(step, record)
            judged[step.key] = Judged(record, context, judge.check(step, record, context))
    changes = update.changes(suites, run, judged, judge.origins)
    if not changes and update.recorders(suites) and not opened.request.against:
        skips = {record.verdicts[0].message for record in run.steps if not record.finished}
        why = f": {some(sorted(skips), 2, '; ')}" if skips else ""
        raise InputError(f"none of the steps that make the goldens ran{why}")
    return Review(opened, judge, suites, judged, changes, update.failed_gates(run))


def _calibrate(review: Review, jobs: int | None) -> tuple[dict[Path, Tolerances], list[str]]:
    """Give the watched goldens their noise, and measure the limits that are missing."""
    written = (change for change in review.pending if change.state != "stale")
    parts = [part for change in written for part in change.parts if part.check.measures_own_limits]
    contexts = {key: judged.context for key, judged in review.judged.items()}
    unset = list(unset_limits(review.suites, contexts))
    chained = [part.step.key for part in parts] + [one.key for one in unset if one.check.golden]
    alone = [one.key for one in unset if not one.check.golden]
    plain = {key: context.results for key, context in contexts.items()}
    calibration = Calibration(review.opened, plain, chained, alone)
    calibration.measure(jobs)
    within = {key: calibration.of_step(key) for key in alone}
    across = {key: calibration.of_chain(key) for key in chained}
    for part in parts:
        part.context.noise = across[part.step.key]
    return measured_limits([(one, across if one.check.golden else within) for one in unset])


def accept(review: Review, reason: str, jobs: int | None) -> list[str]:
    """Returns lines for the user."""
    opened = review.opened
    limits, lines = _calibrate(review, jobs)
    lines += update.apply(
        review.pending, opened.run, review.judge.origins, opened.redactor.text(reason)
    )
    for path, entries in limits.items():
        store_tolerances(path, entries)
    return lines
