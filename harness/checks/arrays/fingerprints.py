"""A group of fingerprints, of which the first to diverge shows where a fault lies."""

from harness.checks.arrays.base import ArrayComparison, in_order_of
from harness.checks.base import Limit
from harness.checks.context import Context, Outputs
from harness.verdict import Verdict


class Fingerprints(ArrayComparison):
    kind = "fingerprints"
    group: str
    rtol: Limit | None = None

    @property
    def title(self) -> str:
        return f"{self.group} {super().title}"

    @property
    def part(self) -> str:
        return self.group

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        from harness.compare.fingerprints import compare_fingerprints
        from tipc_common.results.arrays import loaded

        archive = context.results.archive
        sides = archive.select(self.group), in_order_of(context.results, reference, self.group)
        ours, expected = ({name: loaded(array) for name, array in side.items()} for side in sides)
        rtol, tolerance = context.limit(self.rtol, self.group)
        tied = context.tied_rows(self.step, archive.ids)
        verdict = compare_fingerprints(ours, expected, rtol, archive.ids, tied)
        verdict.tolerance = tolerance
        return [verdict]
