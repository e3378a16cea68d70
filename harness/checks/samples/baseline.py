"""The gate that --baseline puts on every step that the earlier run scored."""

from collections import Counter
from contextlib import suppress

from harness.checks.base import Check
from harness.checks.context import Context, Outputs
from harness.checks.samples.no_worse import shared_alpha, state_rate
from harness.checks.samples.samples import movement
from harness.compare.samples import no_worse
from harness.compare.statistics import unpaired_p
from harness.verdict import FAILED, PASSED, SKIPPED, Verdict, status_of
from tipc_common.errors import InputError


def has_scored_samples(outputs: Outputs) -> bool:
    with suppress(InputError):
        return outputs.samples.scored
    return False


def is_scored(outputs: Outputs) -> bool:
    return "acc" in outputs.metrics or has_scored_samples(outputs)


def _labelled(outputs: Outputs) -> Counter[tuple[str, str]]:
    return Counter(zip(outputs.samples.ids, outputs.samples.labels, strict=True))


def _counts(outputs: Outputs) -> tuple[int, int]:
    samples = int(outputs.metric("samples"))
    return round(outputs.metric("acc") * samples), samples


class AgainstBaseline(Check):
    kind = "no_worse than baseline"
    needs_baseline = True

    def judge(self, context: Context) -> list[Verdict]:
        ours = context.results
        before = context.baseline.outputs if context.baseline else None
        if before is None or not is_scored(before):
            return [Verdict(SKIPPED, "the baseline did not score this step")]
        alpha = shared_alpha(context)
        if "acc" in before.metrics:
            ours.metric("acc")  # it must still be reported
        if has_scored_samples(before):
            chosen = context.baseline and not context.baseline.demanded
            if chosen and _labelled(ours) != _labelled(before):
                return [Verdict(SKIPPED, "the set is not the one that the best run scored")]
            return [state_rate(no_worse(ours.samples, before.samples, alpha), context)]
        message = movement("acc", before.metric("acc"), ours.metric("acc"))
        if ours.metric("acc") >= before.metric("acc"):
            return [Verdict(PASSED, message)]
        if "samples" not in ours.metrics or "samples" not in before.metrics:
            message += ", and without samples.csv or a count of samples, chance cannot explain it"
            return [Verdict(FAILED, message)]
        p = unpaired_p(_counts(before), _counts(ours))
        message += f", p = {p:.2g}; samples.csv would allow the keener, paired test"
        return [state_rate(Verdict(status_of(p > alpha), message, p, alpha), context)]
