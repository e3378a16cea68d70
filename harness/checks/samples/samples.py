"""The same answer for every sample."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.checks.base import Comparison, Difference, Limit
from harness.checks.context import Context, Outputs
from harness.compare.samples import accuracy, compare_samples, differing_rows, paired
from harness.verdict import Uncheckable, Verdict
from tipc_common import results
from tipc_common.errors import InputError


def movement(name: str, before: float, after: float) -> str:
    if before == after:
        return f"{name} stays at {after:.4g}"
    return f"{name} {'drops' if after < before else 'rises'} from {before:.4g} to {after:.4g}"


class SampleComparison(Comparison):
    result_file = results.SAMPLES

    def record(self, context: Context, draft: Path) -> None:
        context.results.samples  # noqa: B018  only a file that can be read is recorded
        shutil.copyfile(context.results.file(results.SAMPLES), draft)

    def difference(self, context: Context, verdicts: Sequence[Verdict]) -> Difference:
        found = super().difference(context, verdicts)
        with suppress(InputError):
            ours = context.results.samples
            stored = context.golden(self.golden or Path()).samples
            if found.replaces and ours.scored and stored.scored:
                moved = movement("acc", accuracy(stored), accuracy(ours))
                return Difference(True, [*found.lines, moved])
        return found


class Samples(SampleComparison):
    kind = "samples"
    atol: Limit | None = None
    labelled: bool | None = None  # False for a step that answers without knowing the labels

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        ours = context.results.samples
        expected = reference.samples
        if self.golden and ours.ids != expected.ids:
            paired(ours, expected)
            row = differing_rows(ours.ids, expected.ids)[0]
            raise Uncheckable(
                f"the order differs: {ours.ids[row]} stands where {expected.ids[row]} did"
            )
        labelled = context.results.declared.labelled if self.labelled is None else self.labelled
        has_labels = any(ours.labels) or ours.correct.count(None) < len(ours)
        if labelled and any(expected.labels) and not has_labels:
            raise Uncheckable(
                f"the samples have lost their labels, which {reference.owner} has. If this step "
                "reads none, give the check `labelled: false`"
            )
        atol, tolerance = context.limit(self.atol, "confidence")
        tied = context.tied_rows(self.step, ours.ids)
        verdict = compare_samples(ours, expected, atol, tied, labelled or has_labels)
        verdict.tolerance = tolerance
        return [verdict]
