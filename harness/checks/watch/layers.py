"""All that the probe recorded, against a golden that has a measured limit for each tensor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.checks.base import Comparison, Difference
from harness.checks.context import Context, Outputs
from harness.verdict import FAILED, SKIPPED, Uncheckable, Verdict
from tipc_common import results


class Watch(Comparison):
    kind = "watch"
    result_file = results.TRACE
    golden_suffix = ".npz"
    needs_probe = True
    measures_own_limits = True
    step: None = None

    def judge(self, context: Context) -> list[Verdict]:
        if context.continued:
            return [Verdict(SKIPPED, "it went on from a checkpoint, so it had no first steps")]
        context.results.trace  # noqa: B018  an empty trace is the first thing to say
        return super().judge(context)

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        from harness.compare.traces.layers import compare_traces, describe_chaos

        verdicts = [compare_traces(context.results.trace, reference.trace)]
        if chaos := describe_chaos(reference.trace):
            verdicts.append(Verdict(SKIPPED, chaos, check="of the rest"))
        return verdicts

    def record(self, context: Context, draft: Path) -> list[str]:
        from harness.compare.traces import write_golden
        from harness.compare.traces.layers import compare_traces, describe_chaos
        from harness.compare.traces.limits import measure_limits

        noise = context.noise
        assert noise
        repeat = noise.repeat.trace
        others, amplified = (
            [run.trace for run in runs] for runs in (noise.others, noise.amplified)
        )
        golden = replace(
            repeat, limits=measure_limits(repeat, others, amplified, noise.follows_training)
        )
        verdict = compare_traces(context.results.trace, golden)
        if verdict.status == FAILED:
            raise Uncheckable(f"running it again gave other results; {verdict.message}")
        write_golden(draft, golden)
        return list(filter(None, [describe_chaos(golden)]))

    def difference(self, context: Context, verdicts: Sequence[Verdict]) -> Difference:
        """A layer that is new or renamed is recorded too, so that it is gated by its name."""
        found = super().difference(context, verdicts)
        if not found.replaces and verdicts[0].detail.get("regrouped"):
            return Difference(True, [f"{self.title}: {verdicts[0].message}"])
        return found
