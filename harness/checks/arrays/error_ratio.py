"""An engine's error against exact values, as a multiple of another engine's."""

from harness.checks.arrays.base import in_order_of
from harness.checks.base import Check, Limit
from harness.checks.context import Context, Outputs
from harness.verdict import Uncheckable, Verdict, status_of


class ErrorRatio(Check):
    kind = "error_ratio"
    step_fields = ("exact", "yardstick")
    exact: str
    yardstick: str
    name: str = "logits"
    at_most: Limit = 3

    def _error_of(self, outputs: Outputs, exact: Outputs) -> float:
        from harness.compare.arrays import rms_error

        ours = outputs.archive.select(self.name)[self.name]
        return rms_error(self.name, ours, in_order_of(outputs, exact, self.name)[self.name])

    def judge(self, context: Context) -> list[Verdict]:
        exact = context.step(self.exact)
        ours = self._error_of(context.results, exact)
        theirs = self._error_of(context.step(self.yardstick), exact)
        if not theirs:
            raise Uncheckable("the yardstick has no error, so it measures nothing")
        ratio = ours / theirs
        message = f"error {ours:.2g}, which is {ratio:.2f} times the yardstick's {theirs:.2g}"
        return [Verdict(status_of(ratio <= self.at_most), message, ratio, self.at_most)]
