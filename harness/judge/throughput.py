"""The speed of a timed training, from the readings in its log."""

import re
from pathlib import Path
from statistics import fmean

from harness.plan.model import THROUGHPUT, Step
from harness.record.run import THROUGHPUT_CHECK, StepRecord
from harness.verdict import FAILED, PASSED, Verdict

WARM_UP = 2  # readings, as TIPC's benchmark leaves out
_READING = re.compile(rb"\bips: ?(\d{1,12}(?:\.\d+)?(?:e[-+]?\d\d?)?)")


def throughput(step: Step, record: StepRecord, log: Path) -> Verdict:
    """It also becomes the record's metric. The log is that of the first rank."""
    with log.open("rb") as file:
        readings = [float(found) for line in file for found in _READING.findall(line)]
    steady = readings[WARM_UP:]
    if not any(steady):
        message = (
            f"its log has {len(readings)} readings of `ips:`, and the first {WARM_UP} are warm-up. "
            "Train for longer, or print more often"
        )
        return Verdict(FAILED, message, check=THROUGHPUT_CHECK)
    speed = record.metrics[THROUGHPUT] = fmean(steady) * step.ranks
    seen = f"{speed:,.1f} samples/s"
    ranks = f", times {step.ranks} ranks" if step.ranks > 1 else ""
    message = f"{seen}: the mean of {len(steady)} readings, from {min(steady):g} to {max(steady):g}"
    return Verdict(PASSED, message + ranks, speed, check=THROUGHPUT_CHECK, seen=seen)
