"""A step's verdicts: a row for every gate that it carries, whether or not it ran."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.checks import Check
from harness.checks.base import failure_of
from harness.checks.context import Baseline, Context, Outputs
from harness.checks.samples.baseline import AgainstBaseline, is_scored
from harness.checks.samples.no_worse import SetBaseline
from harness.golden.origin import Origins
from harness.golden.tolerances import read_limits
from harness.judge.logs import warnings_in
from harness.judge.one_answer import one_answer_warnings
from harness.judge.programs import describe_programs, lost_programs
from harness.judge.scores import scores_in
from harness.judge.validity import inspect_results
from harness.plan.model import Step
from harness.record.environment import same_machine
from harness.record.log_errors import last_words, where_it_crashed
from harness.record.open_run import OpenRun
from harness.record.run import Run, StepRecord
from harness.record.written import results_among_written
from harness.verdict import FAILED, ONE_ANSWER, SKIPPED, Verdict
from tipc_common.errors import InputError

Judged = list[tuple[Check, list[Verdict]]]


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return path.stat().st_ctime_ns, path.stat().st_size
    return None


def _finished_steps(runs: Sequence[Run]) -> dict[str, list[tuple[Run, StepRecord]]]:
    by_key = defaultdict(list)
    for run in runs:
        for record in run.steps:
            if record.finished:
                by_key[record.key].append((run, record))
    return by_key


def _join_stories(verdicts: Sequence[Verdict]) -> None:
    """What a divergence did to the results belongs in its story."""
    told = [verdict for verdict in verdicts if verdict.story]
    for later in told[1:]:
        told[0].go_on(*later.story[1])


class Judge:
    def __init__(self, opened: OpenRun, baseline: Run | None = None, explain: bool = True) -> None:
        """Without `explain`, only the numbers count, and no golden is ever stale."""
        self.explain = explain
        self.opened = opened
        self.run = opened.run
        self.baseline = baseline
        self.records = {record.key: record for record in self.run.steps}
        self.limits = {suite.name: read_limits(suite.tolerances) for suite in opened.suites}
        self.origins = Origins(opened)
        self._golden_stamps = {path: _stamp(path) for path in opened.inputs.expectations}
        self._before = _finished_steps(opened.earlier or [baseline]) if baseline else {}
        self.scored_before = {
            key
            for key, earlier in self._before.items()
            if any(is_scored(run.outputs(record)) for run, record in earlier)
        }
        if opened.earlier:  # a step that the suite has since dropped is missed by nobody
            self.scored_before &= {step.key for step in opened.steps}
        self._paired_tests = sum(
            (step.key in self.scored_before) + sum(isinstance(c, SetBaseline) for c in step.checks)
            for step in opened.steps
        )

    def judge(self, step: Step, record: StepRecord) -> None:
        """Add the step's metrics and verdicts to its record."""
        self.records[step.key] = record
        log = self.run.log(record)
        redactor = self.opened.redactor
        ending = record.verdicts[0]
        context = self.context(step, record)
        if record.finished:
            record.verdicts += inspect_results(step, record, context.results, log, redactor)
            judged = self.check(step, record, context)
            if self.explain:
                record.scores = scores_in(context.results, step, record)
                _join_stories([verdict for _, verdicts in judged for verdict in verdicts])
                self._explain(step, record, judged)
                with suppress(InputError):  # the golden's own row tells of a damaged record
                    record.verdicts += lost_programs(step, record, self.origins)
            record.verdicts += [verdict for _, verdicts in judged for verdict in verdicts]
            record.warnings += [text for verdict in record.verdicts for text in verdict.warnings]
            if self.explain and not any(text.startswith(ONE_ANSWER) for text in record.warnings):
                record.warnings += one_answer_warnings(step, context.results)
            if any(part in ONE_ANSWER for part in step.expected_warnings):
                record.warnings = [w for w in record.warnings if not w.startswith(ONE_ANSWER)]
        else:
            reason = ending.message if ending.status == SKIPPED else "the step did not finish"
            gates = self._gates(step, record)
            record.verdicts += [Verdict(SKIPPED, reason, check=check.title) for check in gates]
        if record.argv:
            describe_programs(step, record, context)
            record.warnings += warnings_in(log, step.expected_warnings)
            if ending.status == FAILED:
                self._explain_crash(step, record)

    def _explain_crash(self, step: Step, record: StepRecord) -> None:
        ending = record.verdicts[0]
        is_told = ending.story or ending.observed == 0  # its last words were no complaint
        if not is_told and (words := last_words(self.run.log(record))):
            ending.message += f": {words}"
        if not ending.story:
            ending.go_on("raised at", where_it_crashed(self.run.log(record), step.cwd))
        if self.explain and not record.interrupted:
            with suppress(InputError, OSError):  # a damaged record must not hide the crash
                self.origins.annotate_crash(ending, step, record)

    def _gates(self, step: Step, record: StepRecord) -> list[Check]:
        scored = step.key in self.scored_before or "acc" in record.metrics
        return [*step.checks, AgainstBaseline()] if self.baseline and scored else list(step.checks)

    def context(self, step: Step, record: StepRecord) -> Context:
        def other(name: str) -> Outputs:
            return self.run.outputs(self.records[f"{step.suite}/{name}"], name)

        outputs = self.run.outputs(record)
        outputs.other_files = lambda: results_among_written(self.run.folder, step)
        return Context(
            outputs,
            other,
            self.limits[step.suite],
            step.precision,
            self._baseline_of(record),
            self._paired_tests,
            redact=self.opened.redactor.text,
            continued=len(record.argv) > len(step.argv)
            and step.resume_argv == tuple(record.argv[-len(step.resume_argv) :]),
        )

    def _baseline_of(self, record: StepRecord) -> Baseline | None:
        if self.baseline is None:
            return None
        demanded = not self.run.best
        if not (earlier := self._before.get(record.key)):
            return Baseline(None, demanded=demanded)
        run, best = max(reversed(earlier), key=lambda pair: pair[1].metrics.get("acc", 0))
        timed = [
            other.outputs(then, self._title_of(other))
            for other, then in earlier
            if not self._other_conditions(record, other, then)
        ]
        conditions = self._other_conditions(record, run, best)
        return Baseline(run.outputs(best, self._title_of(run)), conditions, demanded, timed)

    def _title_of(self, baseline: Run) -> str:
        return f"the baseline ({baseline.folder.name})" if self.run.best else "the baseline"

    def _other_conditions(self, record: StepRecord, baseline: Run, then: StepRecord) -> str:
        if not same_machine(self.run.environment_of(record), baseline.environment_of(then)):
            return "the baseline ran on another machine"
        if then.threads != record.threads:
            return f"the baseline had {then.threads} threads, not {record.threads}"
        return ""

    def check(self, step: Step, record: StepRecord, context: Context) -> Judged:
        gates = self._gates(step, record)
        ties_first = sorted(gates, key=lambda check: not check.finds_ties)
        found = {id(check): check.verdicts(context) for check in ties_first}
        return [(check, found[id(check)]) for check in gates]

    def _explain(self, step: Step, record: StepRecord, judged: Judged) -> None:
        place = next((v.place for _, verdicts in judged for v in verdicts if v.place), "")
        for check, verdicts in judged:
            golden = check.golden_file
            for verdict in verdicts:
                if verdict.status == FAILED and place and check.finds_ties:
                    verdict.message += f". First to diverge: {place}"
                unrecorded = verdict.unrecorded or verdict.lacks_tolerance
                if unrecorded and verdict.status == FAILED and self.run.request.recording:
                    verdict.status = SKIPPED
                    verdict.message = "its golden or its limit is not recorded yet"
                elif verdict.unrecorded and self.run.request.against:
                    verdict.status = SKIPPED
                    verdict.message = "the reference has no sound run of this step"
                elif golden and _stamp(golden) != self._golden_stamps[golden]:
                    verdict.status = FAILED
                    verdict.message = f"{golden} changed while the run was in progress"
                    verdict.observed = None
                    verdict.story = []
                    continue
                try:
                    self.origins.annotate(verdict, step, record, golden)
                except Exception as error:
                    verdict.status = FAILED
                    verdict.message = failure_of(error).message
