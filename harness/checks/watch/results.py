"""What a watched program printed and wrote, as far as its model decides it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.checks.base import Comparison, Difference
from harness.checks.context import Context, Outputs
from harness.checks.watch.trace import CONTINUED, green_message
from harness.verdict import (
    FAILED,
    MIN_INPUTS,
    PASSED,
    SKIPPED,
    Uncheckable,
    Verdict,
    one_answer_warning,
)
from tipc_common import results
from tipc_common.errors import some

if TYPE_CHECKING:
    from harness.compare.results.comparer import Closeness, ResultsComparison
    from harness.compare.results.golden import ResultsGolden

MAX_SHOWN = 40


def _one_answer(golden: "ResultsGolden", context: Context) -> list[str]:
    """A warning, if a program that only infers gave the same words or class each time."""
    from harness.compare.results.golden import is_discrete

    discrete = [one for one in golden.series if is_discrete(one.values[0])]
    answers = [one for one in discrete if isinstance(one.values[0], str)] or discrete
    count = sum(one.count for one in answers)
    values = {value for one in answers for value in one.values}
    if count < MIN_INPUTS or len(values) > 1 or context.results.trace.trains:
        return []
    (value,) = values
    shown = repr(value) if isinstance(value, str) else f"{value[0]:g}"
    return [one_answer_warning(f"all {count:,} answers in {answers[0].key.source} are {shown:.80}")]


class Results(Comparison):
    """It comes with a `watch` check, and no suite names it."""

    kind = "watch results"
    result_file = results.TRACE
    needs_probe = True
    measures_own_limits = True
    trace: Path  # the golden of that check
    ignore: tuple[str, ...] = ()

    def judge(self, context: Context) -> list[Verdict]:
        if context.continued:
            return [Verdict(SKIPPED, CONTINUED)]
        is_alone = self.trace.exists() and self.golden and not self.golden.exists()
        if is_alone and context.golden(self.trace).trace.is_partial:
            message = "its golden is from before results were gated; `golden update` adds them"
            return [Verdict(SKIPPED, message)]
        return super().judge(context)

    def _closeness(self, context: Context) -> "Closeness":
        from harness.compare.results.comparer import MAX_DRIFT, Closeness

        traces = context.compare_traces(context.golden(self.trace))
        if traces.first:  # the step is red, and its story should tell all that moved
            return Closeness(is_in_step=True)
        return Closeness(traces.is_exact, traces.stays_in_step, min(traces.drift, MAX_DRIFT))

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        from harness.compare.results.comparer import ResultsComparison, change_of
        from harness.compare.results.golden import read_golden
        from harness.compare.traces.story import counted

        golden = read_golden(reference.file(self.result_file))
        written = context.results.written(self.ignore)
        comparison = ResultsComparison(written, golden, self._closeness(context))
        gated = [finding for finding in comparison.findings if finding.is_gated]
        verdict = Verdict(PASSED, "", len(comparison.wrong), 0)
        verdict.seen = counted(len(gated), "result")
        verdict.blind_spots = comparison.blind_spots()
        verdict.warnings = _one_answer(golden, context)
        shown = sorted(comparison.findings, key=lambda finding: not finding.problem)[:MAX_SHOWN]
        verdict.detail["results"] = [
            [
                one.series.key.title,
                *change_of(one),
                FAILED if one.problem else PASSED if one.is_gated else SKIPPED,
            ]
            for one in shown
        ]
        notes = list(comparison.notes())
        if comparison.wrong:
            self._tell(verdict, comparison, context)
            verdict.go_on("note", ". ".join(notes))
            return [verdict]
        sources = list(dict.fromkeys(finding.series.key.source for finding in gated))
        summary = f"{verdict.seen} in {some(sources, 3)} agree"
        if not gated:
            summary = "nothing that it prints or writes is a result that can be gated"
        verdict.message = green_message(summary, notes, verdict.blind_spots)
        verdict.outdated = any(finding.note for finding in comparison.findings)
        return [verdict]

    def _tell(self, verdict: Verdict, comparison: "ResultsComparison", context: Context) -> None:
        from harness.compare.results import is_accuracy
        from harness.compare.results.comparer import change_of

        # The last accuracy says most about what was lost.
        wrong = sorted(comparison.wrong, key=lambda one: is_accuracy(one.series.key.label))[::-1]
        # A final score often repeats the last of a series.
        unique = {(one.series.key.title, change_of(one)): one for one in wrong}
        changes = [f"{one.series.key.title} {one.problem}" for one in unique.values()]
        verdict.status = FAILED
        verdict.place = wrong[0].series.key.title
        headline = "diverges after the model, whose outputs all agree"
        if context.compare_traces(context.golden(self.trace)).first:
            headline = "its results differ too"
        verdict.tell(headline, "result", some(changes, 3, "; "))

    def record(self, context: Context, draft: Path) -> list[str]:
        from harness.compare.results.comparer import Closeness, ResultsComparison
        from harness.compare.results.golden import as_text, read_golden
        from harness.compare.results.limits import Reruns, measure_results
        from harness.compare.traces.pairing import Pairing
        from harness.compare.traces.story import counted

        noise = context.noise
        assert noise
        trace = context.results.trace
        reruns = Reruns(
            noise.repeat.written(self.ignore),
            [run.written(self.ignore) for run in noise.others],
            [run.written(self.ignore) for run in noise.amplified],
            noise.scrambled.written(self.ignore) if noise.scrambled else None,
            noise.scrambled_has_finished,
            repeats_exactly=not Pairing(noise.repeat.trace, trace).errors.any(),
        )
        written = context.results.written(self.ignore)
        golden = measure_results(written, reruns, trace.runs_side_by_side, context.redact)
        draft.write_text(as_text(golden), encoding="utf-8")
        again = ResultsComparison(reruns.repeat, read_golden(draft), Closeness())
        for finding in again.wrong:
            change = f"{finding.series.key.title} {finding.problem}"
            raise Uncheckable(f"running it again gave other results: {change}")
        titles = list(dict.fromkeys(series.key.title for series in golden.series))
        held = f"it holds {counted(len(golden.series), 'result')}" + f": {some(titles)}" * bool(
            titles
        )
        warnings = (f"warning: {text}" for text in _one_answer(golden, context))
        return [held, *warnings, *(f"not seen: {spot}" for spot in golden.blind_spots)]

    def difference(self, context: Context, verdicts: Sequence[Verdict]) -> Difference:
        found = super().difference(context, verdicts)
        return Difference(found.replaces or verdicts[0].outdated, found.lines)
