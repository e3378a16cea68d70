"""Accuracy that the paired test finds no lower than a baseline's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from harness.checks.base import Difference
from harness.checks.context import Context, Outputs
from harness.checks.samples.samples import SampleComparison, movement
from harness.compare.samples import accuracy, changed_rows, no_worse, paired
from harness.verdict import FAILED, SKIPPED, Verdict

RUN_ALPHA = 0.05


def shared_alpha(context: Context) -> float:
    """Bonferroni's share: together, a run's implicit tests raise a false alarm in 5% of runs."""
    return RUN_ALPHA / max(context.paired_tests, 1)


def state_rate(verdict: Verdict, context: Context) -> Verdict:
    if verdict.status != SKIPPED:
        verdict.message += f". False alarms: at most {RUN_ALPHA:.0%} a run"
        if context.paired_tests > 1:
            verdict.message += f", shared by {context.paired_tests} tests"
    return verdict


class NoWorse(SampleComparison):
    kind = "no_worse"
    shares_alpha: ClassVar[bool] = False
    golden: Path | None = Field(None, alias="baseline")
    alpha: Annotated[float, Field(gt=0, le=0.5)] = RUN_ALPHA

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        alpha = shared_alpha(context) if self.shares_alpha else self.alpha
        verdict = no_worse(context.results.samples, reference.samples, alpha)
        return [state_rate(verdict, context) if self.shares_alpha else verdict]

    def difference(self, context: Context, verdicts: Sequence[Verdict]) -> Difference:
        """A better model becomes the baseline, or its gain could be lost again in green."""
        if verdicts[0].status == FAILED:
            return super().difference(context, verdicts)
        ours = context.results.samples
        before = paired(ours, context.golden(self.golden or Path()).samples)
        tied = context.tied_rows(None, ours.ids)
        wrong, right = (set(rows) - tied for rows in changed_rows(ours, before))
        if not (wrong or right):
            return Difference(False)
        moved = movement("acc", accuracy(before), accuracy(ours))
        return Difference(len(right) > len(wrong), [f"{self.title}: {verdicts[0].message}", moved])


class SetBaseline(NoWorse):
    """The baseline of one of the caller's sets, of which a run may have many."""

    shares_alpha = True
