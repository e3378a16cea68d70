"""The same outputs as another watched step, wherever both saw the same input."""

from pathlib import Path

from harness.checks.base import Comparison, Limit
from harness.checks.context import Context, Outputs
from harness.verdict import Verdict
from tipc_common import results


class Agrees(Comparison):
    kind = "agrees"
    result_file = results.TRACE
    needs_probe = True
    golden: None = None
    step: str
    rtol: Limit | None = None
    quantised: bool = False

    @property
    def title(self) -> str:
        return f"agrees with {self.step}"

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        from harness.compare.traces.agreement import compare_outputs
        from harness.compare.traces.quantised import compare_quantised

        for side in (context.results, reference):
            side.check_trace()
        if self.quantised and self.rtol is None:
            return [compare_quantised(context.results.trace, reference.trace, reference.owner)]
        limit, tolerance = context.limit(self.rtol, "model_outputs")
        verdict = compare_outputs(context.results.trace, reference.trace, limit, reference.owner)
        verdict.tolerance = tolerance
        return [verdict]

    def record(self, context: Context, draft: Path) -> list[str]:
        raise TypeError("it compares within the run, and has no golden")
