"""An array, value by value."""

from typing import TYPE_CHECKING, Literal

from harness.checks.arrays.base import ArrayComparison, in_order_of
from harness.checks.base import Limit
from harness.checks.context import Context, Outputs
from harness.compare.rows import RowSet
from harness.verdict import FAILED, PASSED, Uncheckable, Verdict
from tipc_common.errors import some
from tipc_common.files.yamlfile import Share

if TYPE_CHECKING:
    from tipc_common.results.arrays import Array


class Tensors(ArrayComparison):
    kind = "tensors"
    finds_ties = True
    name: str = "logits"
    atol: Limit | None = None
    rtol: Limit | None = None
    tolerance: str | None = None  # the stored one to use, if not that of `name`
    dtype: str | None = None  # this step's, if it is meant to differ from the reference's
    decoding: Literal["greedy"] | None = None
    most_ties: Share = 0.05

    @property
    def title(self) -> str:
        return super().title.replace(self.kind, self.name, 1)

    @property
    def part(self) -> str:
        return self.name

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        ours = context.results.archive.select(self.name)
        expected = in_order_of(context.results, reference, self.name)
        shared = [name for name in ours if name in expected]
        verdicts = {n: self._compare_one(context, n, ours[n], expected[n]) for n in shared}
        differing = [name for name in shared if verdicts[name].status == FAILED]
        if odd := sorted(ours.keys() ^ expected.keys()):
            also = f"; and these differ: {some(differing)}" if differing else ""
            raise Uncheckable(f"only one side has {some(odd)}{also}")
        worst = max(
            verdicts.values(), key=lambda v: (v.status == FAILED, v.observed is None, v.observed)
        )
        if len(differing) > 1:
            worst.message += f". {len(differing)} arrays differ: {some(differing)}"
        return [worst]

    def _compare_one(
        self, context: Context, name: str, ours: "Array", expected: "Array"
    ) -> Verdict:
        from harness.compare.arrays import check_comparable, compare_values, is_inexact
        from harness.text.greedy import compare_decoding

        check_comparable(name, ours, expected, self.dtype)
        stated = 0.0 if self.atol is None and self.rtol is not None else self.atol
        atol, tolerance = context.limit(stated, self.tolerance or self.name)
        if atol is None and not is_inexact(ours):  # integers and text are not rounded
            atol = 0.0
            tolerance = ""
        rtol = self.rtol or 0.0
        ids = context.results.archive.ids
        if self.decoding or name in context.results.declared.decoding:
            verdict, ties = compare_decoding(name, ours, expected, atol, rtol, ids, self.most_ties)
            if verdict.status == PASSED:
                context.ties[self.step].append(RowSet(set(ties), ours.shape[0], ids))
        else:
            verdict = compare_values(name, ours, expected, atol, rtol, ids)
        verdict.tolerance = tolerance
        return verdict


class Parity(Tensors):
    kind = "parity"
    step: str

    @property
    def title(self) -> str:
        return f"parity with {self.step}"
