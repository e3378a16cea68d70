"""Verdicts on a suite or a run as a whole. Green has to be earned."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from harness.checks.metrics.metric import bounded
from harness.checks.metrics.speed import Speed
from harness.checks.samples.baseline import AgainstBaseline
from harness.plan import matches
from harness.plan.model import BEST, Refusal, Request, Suite
from harness.record.open_run import OpenRun
from harness.record.run import CONFIG_CHECK, Run, StepRecord, is_gate
from harness.verdict import FAILED, SKIPPED, Verdict
from tipc_common.errors import some


def _record(suite: str, name: str, *verdicts: Verdict) -> StepRecord:
    return StepRecord(suite, name, "eval", "", list(verdicts))


def _failure(suite: str, check: str, reason: str) -> StepRecord:
    return _record(suite, "run", Verdict(FAILED, reason, check=check))


def unfinished(run: Run, reason: str) -> StepRecord:
    return _failure(run.title, "finished", reason)


def _refused(suite: Suite, refusal: Refusal) -> StepRecord:
    status = FAILED if refusal.is_malformed else SKIPPED
    verdict = Verdict(status, refusal.reason, check=CONFIG_CHECK)
    return _record(suite.file.parent.name, suite.file.name, verdict)


def _mean(suite: Suite, steps: Sequence[StepRecord], margin: float) -> Verdict:
    """The mean over the sets that are here, against the published mean of those same sets."""
    published = [step for step in steps if step.published is not None]
    if not published:
        names = some(suite.absent_sets, 9)
        return Verdict(FAILED, f"no set has a published figure; name one {names}")
    scored = [step for step in published if step.status != SKIPPED]
    if not scored:
        return Verdict(SKIPPED, "no set was scored")
    if unscored := [step.name for step in scored if "acc" not in step.metrics]:
        return Verdict(FAILED, f"no acc from {some(unscored)}")
    goal = fmean(step.published or 0 for step in scored)
    mean = fmean(step.metrics["acc"] for step in scored)
    verdict = bounded(f"the mean of {len(scored)} sets", mean, goal - margin, None)
    verdict.message += f"; their published mean is {goal:.4f}"
    return verdict


def _suite_gates(suite: Suite, steps: Sequence[StepRecord], narrowed: bool) -> Iterator[StepRecord]:
    """Those that belong to no step. --only leaves them out, unless it picks a set's step."""
    if narrowed and not any("set" in step.labels for step in suite.steps):
        return
    if suite.mean_margin is not None:
        left_out = Verdict(SKIPPED, "--only may leave sets out")
        verdict = left_out if narrowed else _mean(suite, steps, suite.mean_margin)
        verdict.check = "mean acc"
        yield _record(suite.name, "mean", verdict)
    idle = defaultdict(list)
    for gate in suite.idle_gates:
        idle[gate.name].append(Verdict(SKIPPED, gate.reason, check=gate.check))
    yield from (_record(suite.name, name, *verdicts) for name, verdicts in idle.items())


def _unearned(suite: Suite, records: Sequence[StepRecord], request: Request) -> StepRecord | None:
    """A failure, if nothing that was asked for ran, or none of the suite's gates."""
    asked = {
        step.name
        for step in suite.steps
        if not request.only or any(matches(step, pattern) for pattern in request.only)
    }
    if request.only and not asked:
        return None
    steps = [record for record in records if record.name in asked and record.device]
    if all(step.status == SKIPPED for step in steps):
        why = steps[0].verdicts[0].message if steps else f"it has no step in {request.mode}"
        return _failure(suite.name, "ran", f"nothing ran: {why}")
    if request.recording or any(record.status == FAILED for record in records):
        return None
    gates = [verdict for record in records for verdict in record.verdicts if is_gate(verdict)]
    if request.baseline in (None, BEST):  # only a run that is named demands these
        dormant = {c.title for step in suite.steps for c in step.checks if c.needs_baseline}
        gates = [verdict for verdict in gates if verdict.check not in dormant]
    if gates and all(verdict.status == SKIPPED for verdict in gates):
        why = some(list(dict.fromkeys(verdict.message for verdict in gates)), 3, "; ")
        return _failure(suite.name, "gates", f"no numeric gate ran, of {len(gates)}: {why}")
    return None


def _baseline_gates(run: Run, scored_before: Collection[str]) -> Iterator[StepRecord]:
    present = {step.key for step in run.steps}
    for key in () if run.request.only else sorted(set(scored_before) - present):
        reason = "the baseline scored this step, which this run does not have"
        suite, _, name = key.partition("/")
        yield _record(suite, name, Verdict(SKIPPED, reason, check=AgainstBaseline.kind))
    rows = (verdict for step in run.steps for verdict in step.verdicts)
    if not run.best and all(
        v.status == SKIPPED for v in rows if v.check in (AgainstBaseline.kind, Speed.kind)
    ):
        yield _failure(run.title, "baseline", "nothing could be compared with the baseline")


def overall(opened: OpenRun, scored_before: Collection[str], stopped: bool) -> list[StepRecord]:
    """`scored_before` has the keys of the steps that the baseline scored."""
    run = opened.run
    by_suite = defaultdict(list)
    for step in run.steps:
        by_suite[step.suite].append(step)
    records = []
    failures = []
    for suite in opened.suites:
        if suite.refusal:
            records += [] if run.request.only else [_refused(suite, suite.refusal)]
            continue
        gates = list(_suite_gates(suite, by_suite[suite.name], bool(run.request.only)))
        records += gates
        if not stopped and (failure := _unearned(suite, by_suite[suite.name] + gates, run.request)):
            failures.append(failure)
    if run.baseline:
        records += _baseline_gates(run, scored_before)
    return records + failures
