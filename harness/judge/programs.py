"""What the probe saw in each program of a shell script, for that program's row."""

from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress

from harness.checks.context import Outputs
from harness.record.run import PROGRAM_CHECK, StepRecord
from harness.verdict import Uncheckable
from tipc_common.errors import InputError


def describe_programs(record: StepRecord, outputs: Outputs) -> None:
    """A process that is no program itself, such as a rank, belongs to the last that began."""
    rows = [verdict for verdict in record.verdicts if verdict.check.startswith(f"{PROGRAM_CHECK} ")]
    if not rows:
        return
    from harness.compare.traces import Trace
    from harness.compare.traces.story import seen

    starts = [row.detail["began"] for row in rows]
    processes = defaultdict(list)
    with suppress(Uncheckable, InputError):
        for process in outputs.trace.processes:
            if process.events:
                processes[bisect_right(starts, list(process.header.began)) - 1].append(process)
    for at, row in enumerate(rows):
        saw = f"saw {seen(Trace(processes[at]))}" if at in processes else "it ran no model"
        row.message = row.message.replace(". Command: ", f"; {saw}. Command: ", 1)
