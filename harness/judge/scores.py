"""The accuracies that a watched program printed or wrote, found with no pattern typed."""

from contextlib import suppress

from harness.checks.context import Outputs
from harness.checks.watch.results import Results
from harness.plan.model import Step
from harness.record.run import StepRecord
from tipc_common.results import METRICS

MAX_SCORES = 8


def scores_in(outputs: Outputs, step: Step, record: StepRecord) -> dict[str, float]:
    """The last value of each, as a fraction. Those of the log come before those of files.

    A step that writes its own metrics needs none.
    """
    check = next((check for check in step.checks if isinstance(check, Results)), None)
    if check is None or "acc" in record.metrics or outputs.file(METRICS).exists():
        return {}
    from harness.compare.results import LOG, Number, is_accuracy, is_clock

    logged: dict[str, float] = {}
    written: dict[str, float] = {}
    with suppress(OSError):
        left = outputs.written(check.ignore)
        for key, values in (left.latest or left.results({})).series.items():
            last = values[-1]
            name = key.label.rpartition(" ")[2]
            is_named = is_accuracy(name) and not is_clock(key.label) and not key.repeats_label
            if is_named and isinstance(last, Number) and last.unit and 0 <= last.value <= 100:
                largest = max(value.value for value in values if isinstance(value, Number))
                scores = logged if key.source == LOG else written
                scores[key.title] = round(last.value / (100 if largest > 1 else 1), 9)
    return dict(list((logged or written).items())[-MAX_SCORES:])
