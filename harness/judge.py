"""A finished step's files, held against its checks."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import evidence
from harness.checks import accuracy
from harness.checks.verdict import FAILED, SKIPPED, Blind, Uncheckable, Verdict
from harness.comparer import Comparer
from harness.golden import provenance
from harness.records import BASELINE_CHECK, RESULTS_CHECK, Run, StepRecord
from harness.run.environment import comparable, differences
from harness.suite import check_schema as kinds
from harness.suite.plan import Step, Suite
from tipc_common.errors import InputError, some


class Judge:
    def __init__(self, suites: Sequence[Suite], run: Run, baseline: Run | None = None) -> None:
        self.run, self.baseline, self.comparer = run, baseline, Comparer(suites, run, baseline)

    def judge(self, step: Step, record: StepRecord) -> None:
        """Add the step's metrics and verdicts to its record."""
        self.comparer.records[step.key] = record
        try:
            self._collect(step, record)
        except Uncheckable as reason:
            record.verdicts.append(Verdict(FAILED, str(reason), check=RESULTS_CHECK))
        judged = self.comparer.verdicts(step, record)
        place = next((v.place for _, v in judged if v.place), "")
        for check, verdict in judged:
            if verdict.status == FAILED and place and isinstance(check, kinds.Tensors):
                verdict.message += f". First to diverge: {place}"
            if check.golden_file:
                self._add_provenance(verdict, step, record, check.golden_file)
            record.verdicts.append(verdict)
        record.verdicts += self._against_baseline(record)

    def _collect(self, step: Step, record: StepRecord) -> None:
        folder, metrics = self.run.results(record), {}
        if (folder / "runtime.json").exists():
            record.runtime = evidence.read_json(folder / "runtime.json")
        if (folder / "metrics.json").exists():
            metrics = evidence.read_json(folder / "metrics.json")
        metrics |= (logged := evidence.log_metrics(self.run.log(record), step.log_metrics))
        numbers = {k: v for k, v in metrics.items() if isinstance(v, int | float)}
        record.metrics = {name: value for name, value in numbers.items() if math.isfinite(value)}
        for name in numbers:
            accuracy.number(numbers, name)
        if missing := [name for name in step.log_metrics if name not in logged]:
            raise Uncheckable(f"nothing in the log matches the pattern for {some(missing)}")
        evidence.check_finite(folder)
        if numbers.get("samples") == 0:
            raise Uncheckable("the step read no samples")
        if step.gpus and record.runtime.get("device") == "cpu":
            raise Uncheckable("this is a GPU step, but it ran on the CPU")

    def _add_provenance(
        self, verdict: Verdict, step: Step, record: StepRecord, golden: Path
    ) -> None:
        try:
            if (golden.parent / f".{provenance.GROUP}.committed").exists():
                raise InputError("an update of the goldens was cut off; run it again")
            entry = provenance.read_provenance(golden.parent).get(golden.name)
        except InputError as error:
            verdict.status, verdict.message = FAILED, str(error)
            return
        if not entry:
            return
        if changed := provenance.changed_inputs(step, golden, entry):
            verdict.status, verdict.place = FAILED, ""
            verdict.message = (
                f"stale golden: {some(changed)} changed since {golden.name} was recorded. If that "
                f"is intended, review `tipc-harness golden diff`. As it stands: {verdict.message}"
            )
        elif verdict.status == FAILED:
            now = comparable(self.run.environment, record.runtime)
            moved = [
                f"{k} {a} -> {b}" for k, a, b in differences(entry.get("environment", {}), now)
            ]
            verdict.message += (
                f". Since the golden: {some(moved, 8)}"
                if moved
                else ". The environment is the golden's"
            )

    def _against_baseline(self, record: StepRecord) -> Iterator[Verdict]:
        """With --baseline, each scored step gets the paired test."""
        if not self.baseline or "acc" not in record.metrics:
            return
        then = self.comparer.before.get(record.key)
        verdict = Verdict(SKIPPED, "the baseline did not run this step")
        if then and then.finished:
            folders = self.run.results(record), self.baseline.results(then)
            try:
                ours, theirs = (evidence.read_samples(f / "samples.csv") for f in folders)
                verdict = accuracy.no_worse(ours, theirs, alpha=0.05)
            except Blind as reason:
                verdict = Verdict(SKIPPED, str(reason))
            except Uncheckable as reason:
                verdict = Verdict(FAILED, str(reason))
        verdict.check = BASELINE_CHECK
        yield verdict
