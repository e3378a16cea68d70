"""Verdicts on a suite or a run as a whole."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from harness.checks.accuracy import bounded
from harness.checks.verdict import FAILED, SKIPPED, Verdict
from harness.records import BASELINE_CHECK, Run, StepRecord
from harness.suite.plan import Suite
from tipc_common.errors import some


def _record(suite: str, name: str, verdict: Verdict) -> StepRecord:
    return StepRecord(suite, name, "eval", "", [verdict])


def unfinished(run: Run, reason: str) -> StepRecord:
    return _record(run.title, "run", Verdict(FAILED, reason, check="finished"))


def _mean(suite: Suite, steps: Sequence[StepRecord], margin: float) -> Iterator[StepRecord]:
    """The mean over the sets that are here, against the published mean of those same sets."""
    scored = [step for step in steps if step.published is not None]
    if not scored:
        verdict = Verdict(
            FAILED, f"no set has a published figure; name one {some(suite.absent_sets, 9)}"
        )
    elif not (scored := [step for step in scored if step.status != SKIPPED]):
        verdict = Verdict(SKIPPED, "no set was scored")
    elif unscored := [step.name for step in scored if "acc" not in step.metrics]:
        verdict = Verdict(FAILED, f"no acc from {some(unscored)}")
    else:
        published = fmean(step.published or 0 for step in scored)
        mean = fmean(step.metrics["acc"] for step in scored)
        verdict = bounded(f"the mean of {len(scored)} sets", mean, published - margin, None)
        verdict.message += f"; their published mean is {published:.4f}"
    verdict.check = "mean acc"
    yield _record(suite.name, "mean", verdict)
    for name in suite.absent_sets:
        yield _record(
            suite.name, name, Verdict(SKIPPED, "--data has no set of this name", check="metric acc")
        )


def overall(suites: Sequence[Suite], run: Run, interrupted: bool) -> list[StepRecord]:
    records: list[StepRecord] = []
    for suite in suites:
        if suite.mean_margin is not None and not run.request.only:
            records += _mean(
                suite, [s for s in run.steps if s.suite == suite.name], suite.mean_margin
            )
    gates = [v for step in run.steps for v in step.verdicts if v.check in (BASELINE_CHECK, "speed")]
    if run.request.baseline and all(verdict.status == SKIPPED for verdict in gates):
        verdict = Verdict(FAILED, "nothing could be compared with the baseline", check="baseline")
        records.append(_record(run.title, "run", verdict))
    if interrupted:
        records.append(unfinished(run, "the run was interrupted"))
    for suite in suites:
        steps = [step for step in run.steps if step.suite == suite.name]
        chosen = steps or not run.request.only
        if chosen and all(step.status == SKIPPED for step in steps) and not interrupted:
            why = steps[0].verdicts[0].message if steps else f"it has no step in {run.request.mode}"
            records.append(
                _record(suite.name, "run", Verdict(FAILED, f"nothing ran: {why}", check="ran"))
            )
    return records
