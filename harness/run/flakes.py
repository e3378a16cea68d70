"""A step's failed attempts stay on record, through retries and resumes."""

from harness.record.run import EXIT_CHECK, FailedAttempt, Run, StepRecord
from harness.verdict import FAILED, FLAKY, PASSED, Verdict

MAX_MESSAGE = 600
EARLIER = "earlier"


def _awaits_update(verdict: Verdict, run: Run) -> bool:
    """Whether it is red only until the goldens are recorded."""
    is_replaced = run.request.recording and bool(verdict.golden)
    return verdict.unrecorded or verdict.lacks_tolerance or is_replaced


def failure_in(record: StepRecord, run: Run) -> FailedAttempt | None:
    """None unless the step itself failed: it may have been interrupted, or never have started."""
    red = [v for v in record.verdicts if v.status == FAILED and not _awaits_update(v, run)]
    if not (red and record.argv) or record.interrupted:
        return None
    first = red[0]
    said = first.message if first.check == EXIT_CHECK else f"{first.check}: {first.message}"
    said = said.partition(f". {EARLIER.capitalize()}: ")[0][:MAX_MESSAGE]
    return FailedAttempt([verdict.check for verdict in red], said)


def set_back(record: StepRecord, run: Run) -> None:
    """The step is to run again, so this record goes. Its failures wait for the next one."""
    attempts = [*run.failed_attempts.pop(record.key, ()), *record.failed_attempts]
    attempts += filter(None, [failure_in(record, run)])
    if attempts:
        run.failed_attempts[record.key] = attempts


def take_over_attempts(record: StepRecord, run: Run) -> None:
    record.failed_attempts = run.failed_attempts.pop(record.key, [])
    record.flaky = bool(record.failed_attempts) and record.status == PASSED
    ending = record.verdicts[0]
    if record.flaky:
        number = len(record.failed_attempts) + 1
        ending.message = f"{FLAKY}: it passed only at attempt {number}; {record.attempts_told}"
    elif record.failed_attempts and record.argv:
        ending.message = ending.message or "it finished"
        ending.go_on(EARLIER, record.attempts_told)
