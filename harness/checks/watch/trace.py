"""All that the probe recorded, against a golden with a measured limit for each value, or a step."""

from collections.abc import Sequence
from pathlib import Path

from harness.checks.base import Comparison, Difference, Limit
from harness.checks.context import Context, Outputs
from harness.verdict import FAILED, PASSED, SKIPPED, Uncheckable, Verdict
from tipc_common import results

CONTINUED = "it went on from a checkpoint, so it is not the run that the golden holds"
COMPILED = (
    "torch.compile hides the layers. To find the one, compare with a good commit, with compiling "
    "off: TORCHDYNAMO_DISABLE=1 tipc-harness run SUITE --against COMMIT"
)


def green_message(summary: str, notes: Sequence[str], blind_spots: Sequence[str]) -> str:
    unseen = [f"Not seen: {'; '.join(blind_spots)}"] if blind_spots else []
    return ". ".join([summary, *notes, *unseen])


class Watch(Comparison):
    kind = "watch"
    result_file = results.TRACE
    golden_suffix = ".npz"
    needs_probe = True
    measures_own_limits = True
    rtol: Limit = 1e-4  # against a step, which has no measured limits

    def judge(self, context: Context) -> list[Verdict]:
        if context.continued:
            return [Verdict(SKIPPED, CONTINUED)]
        if not (self.step or (self.golden and self.golden.exists())):
            context.results.check_trace()  # which no golden would mend
        return super().judge(context)

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        from harness.compare.traces import pictures, story

        comparison = context.compare_traces(reference, self.rtol if self.step else None)
        compared = int(comparison.is_gated.sum())
        verdict = Verdict(PASSED, "", float(comparison.shares.max(initial=0)), 1)
        verdict.seen = story.seen(comparison.ours)
        verdict.blind_spots = story.blind_spots(comparison)
        verdict.detail = {"curves": pictures.curves(comparison)}
        notes = list(story.notes(comparison))
        if first := comparison.first:
            whose = f"{self.step}'s" if self.step else "the golden's"
            kind, verdict.place, sentence = story.describe(comparison, first, whose)
            moment = story.when(comparison.expected, first.process, first.event)
            verdict.status = FAILED
            verdict.tell(f"diverges {moment}", kind, sentence)
            verdict.go_on("then", story.consequences(comparison, first, whose))
            verdict.go_on("note", ". ".join(notes))
            if kind == "output" and any("torch.compile" in spot for spot in verdict.blind_spots):
                verdict.go_on("layer", COMPILED)
            verdict.observed = comparison.share_of(first)
            verdict.detail["tree"] = pictures.tree(comparison, first)
            return [verdict]
        if not comparison.gates_a_result:
            verdict.status = SKIPPED
            notes.insert(0, "No output can be gated")
        summary = f"saw {verdict.seen}; the largest of {compared:,} errors is "
        summary += f"{comparison.largest_share:.0%} of its limit"
        verdict.observed = comparison.largest_share
        verdict.message = green_message(summary, notes, verdict.blind_spots)
        verdict.warnings = notes if verdict.status == PASSED else []
        verdict.outdated = bool(notes) or comparison.expected.is_partial
        return [verdict]

    def record(self, context: Context, draft: Path) -> list[str]:
        from harness.compare.traces import story
        from harness.compare.traces.comparer import TraceComparison
        from harness.compare.traces.golden import read_golden, write_golden
        from harness.compare.traces.limits import measure_limits

        noise = context.noise
        assert noise
        base = context.results.reread_trace()  # it is given limits, and loses some digests
        repeat = noise.repeat.trace
        others, amplified = ([r.trace for r in runs] for runs in (noise.others, noise.amplified))
        base.limits = measure_limits(base, repeat, others, amplified, noise.follows_training)
        write_golden(draft, base)
        comparison = TraceComparison(repeat, read_golden(draft, repeat))
        if first := comparison.first:
            sentence = story.describe(comparison, first, "the first run's")[2]
            raise Uncheckable(f"running it again gave other results: {sentence}")
        spots = story.blind_spots(comparison)
        return [f"it holds {story.seen(base)}", *(f"not seen: {spot}" for spot in spots)]

    def difference(self, context: Context, verdicts: Sequence[Verdict]) -> Difference:
        """What has only been rearranged is recorded too, so that it is gated under its name."""
        found = super().difference(context, verdicts)
        if not found.replaces and verdicts[0].outdated:
            return Difference(True, [f"{self.title}: {verdicts[0].message}"])
        return found
