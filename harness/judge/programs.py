"""What the probe saw in each program of a shell script, for that program's row."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.checks.context import Context
from harness.checks.watch.trace import Watch
from harness.golden.origin import Origins
from harness.plan.model import Step
from harness.record.run import PROGRAM_CHECK, STOPPED, StepRecord
from harness.verdict import FAILED, Uncheckable, Verdict
from tipc_common.errors import InputError, some

if TYPE_CHECKING:
    from harness.compare.traces import Process


def _row_of(process: "Process", rows: Sequence[Verdict]) -> Verdict:
    """A process that is no program itself, such as a rank, belongs to the last that began."""
    after = bisect_right(rows, list(process.header.began), key=lambda row: row.detail["began"])
    return rows[max(after - 1, 0)]


def _add(row: Verdict, text: str) -> None:
    row.message = row.message.replace(". Command: ", f"; {text}. Command: ", 1)


def _tell_what_was_seen(rows: Sequence[Verdict], context: Context) -> None:
    from harness.compare.traces import Trace
    from harness.compare.traces.story import seen

    processes = defaultdict(list)
    for process in context.results.trace.processes:
        if process.events:
            processes[id(_row_of(process, rows))].append(process)
    for row in rows:
        saw = seen(Trace(processes[id(row)])) if id(row) in processes else "no model"
        _add(row, f"saw {'weights, and no call' if saw == '0 calls' else saw}")


def _tell_where_each_diverges(rows: Sequence[Verdict], check: Watch, context: Context) -> None:
    """The step's own row has only the first program that does."""
    from harness.compare.traces import story

    assert check.golden
    comparison = context.compare_traces(context.golden(check.golden))
    ours = {id(expected): process for process, expected in comparison.pairing.processes}
    for one in filter(None, (comparison.first, *(d for d in comparison.differences if d.counts))):
        row = _row_of(ours[id(one.process)], rows) if id(one.process) in ours else None
        if row and row.status != FAILED:
            _, row.place, sentence = story.describe(comparison, one, "the golden's")
            _add(
                row,
                f"diverges {story.when(comparison.expected, one.process, one.event)}: {sentence}",
            )
            row.status = FAILED
            row.golden = check.golden.name
            row.observed = row.limit = None


def describe_programs(step: Step, record: StepRecord, context: Context) -> None:
    rows = [verdict for verdict in record.verdicts if verdict.check.startswith(f"{PROGRAM_CHECK} ")]
    diverges = any(verdict.check == Watch.kind and verdict.story for verdict in record.verdicts)
    with suppress(Uncheckable, InputError):  # the checks of the trace tell what is wrong with it
        if rows:
            _tell_what_was_seen(rows, context)
        for check in step.checks if len(rows) > 1 and diverges else ():
            if isinstance(check, Watch) and check.golden:
                _tell_where_each_diverges(rows, check, context)


def lost_programs(step: Step, record: StepRecord, origins: Origins) -> Iterator[Verdict]:
    """One that runs no model leaves no trace, so only the golden's record shows that it is gone."""
    for golden in (check.golden for check in step.checks if isinstance(check, Watch)):
        entry = origins.provenance(golden.parent).entries.get(golden.name, {}) if golden else {}
        lost = Counter(entry.get("programs", ())) - Counter(record.verdicts[0].programs)
        # One that was stopped may have been stopped before it could say that it had begun.
        if golden and (names := [name for name in lost if not name.endswith(STOPPED)]):
            message = f"{some(names)} ran to its end more often when the golden was recorded"
            yield Verdict(FAILED, message, check=f"{PROGRAM_CHECK}s", golden=golden.name)
