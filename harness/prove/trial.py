"""One fault: the steps that it can reach, quickest first, up to the first red."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.execute.local.executor import LocalExecutor
from harness.execute.scheduler import Scheduler
from harness.judge.step import Judge
from harness.plan.model import Step, Suite, all_steps, results_folder, with_followers
from harness.probe import NUDGE_VARIABLE
from harness.prove.copies import ProjectCopy
from harness.prove.faults import Edit, Fault
from harness.record.inputs import Inputs
from harness.record.open_run import OpenRun
from harness.record.run import EXIT_CHECK, StepRecord
from harness.verdict import FAILED, SKIPPED

CAUGHT = "caught"
CRASHED = "crashed"
SURVIVED = "survived"
UNREACHED = "unreached"
OUTCOMES = (CAUGHT, CRASHED, SURVIVED, UNREACHED)
# A step that takes this much longer than it did without the fault counts as hung.
HANG_FACTOR = 4
HANG_MARGIN_S = 5


@dataclass(frozen=True)
class Result:
    outcome: str
    step: str = ""
    checks: Sequence[str] = ()  # that were red in that step
    message: str = ""
    named: str = ""  # the place that a red row gave


def _result_of(record: StepRecord) -> Result:
    red = [verdict for verdict in record.verdicts if verdict.status == FAILED]
    outcome = CRASHED if red[0].check == EXIT_CHECK else CAUGHT
    named = next((verdict.place for verdict in red if verdict.place), "")
    return Result(outcome, record.key, [v.check for v in red], red[0].message[:300], named)


@dataclass
class Bench:
    """A copy of the project in which one fault at a time is tried."""

    baseline: OpenRun  # the green run without a fault
    pristine: ProjectCopy
    copy: ProjectCopy
    run_folder: Path
    stopped: bool = False
    _scheduler: Scheduler | None = field(default=None, repr=False)

    def stop(self) -> None:
        self.stopped = True
        if self._scheduler:
            self._scheduler.stop("interrupted")

    def _plan(self, fault: Fault, reached: Collection[str]) -> tuple[list[Suite], list[StepRecord]]:
        """The steps to run, and the baseline's records of the others."""
        suites = self.copy.plan(self.baseline.request, self.run_folder)
        records = {record.key: record for record in self.baseline.run.steps}
        affected = with_followers(all_steps(suites), reached)

        def adjusted(step: Step) -> Step:
            if not isinstance(fault.how, Edit) and fault.how.step == step.key:
                nudge = {NUDGE_VARIABLE: f"{fault.how.factor!r},{fault.how.layer}"}
                step = replace(step, env={**step.env, **nudge})
            bound = records[step.key].seconds * HANG_FACTOR + HANG_MARGIN_S
            return replace(step, timeout_s=min(step.timeout_s, bound))

        def runs(step: Step) -> bool:
            return step.key in affected and records[step.key].finished

        chosen = [replace(s, steps=tuple(map(adjusted, filter(runs, s.steps)))) for s in suites]
        rerun = {step.key for step in all_steps(chosen)}
        return chosen, [record for key, record in records.items() if key not in rerun]

    def _run(self, suites: list[Suite], kept: list[StepRecord]) -> Result:
        baseline = self.baseline
        steps = all_steps(suites)
        for key in {key for s in steps for key in s.needed_keys} - {s.key for s in steps}:
            source = results_folder(baseline.run.folder, key)
            shutil.copytree(source, results_folder(self.run_folder, key), symlinks=True)
        run = replace(baseline.run, folder=self.run_folder, steps=kept)
        opened = replace(baseline, run=run, suites=suites, inputs=Inputs(suites, run.folder, ()))
        seconds = {record.key: record.seconds for record in baseline.run.steps}
        # Only a step with checks can catch anything; the others run when nothing else can.
        steps.sort(key=lambda step: seconds[step.key] * (1 if step.checks else 2))
        judge = Judge(opened, explain=False)
        executor = LocalExecutor(opened, jobs=1)
        self._scheduler = Scheduler(steps, run, executor, on_start=lambda _: None)
        result = Result(SURVIVED)
        if self.stopped:
            return result
        with executor:
            for step, record in self._scheduler:
                judge.judge(step, record)
                if record.status == FAILED and result.outcome == SURVIVED:
                    record.redact(baseline.redactor)
                    result = _result_of(record)
                    self._scheduler.stop("a step was red", running_are=SKIPPED)
        return result

    def try_fault(self, fault: Fault, reached: Collection[str]) -> Result:
        if not reached:
            return Result(UNREACHED)
        try:
            if isinstance(fault.how, Edit):
                self.copy.write(fault.how.file, fault.how.edited)
            return self._run(*self._plan(fault, reached))
        finally:
            self.copy.restore(self.pristine)
            shutil.rmtree(self.run_folder, ignore_errors=True)
