"""What the trials so far tell of which step will notice a fault soonest."""

from collections import Counter
from collections.abc import Sequence

from harness.plan.model import Step
from harness.prove.faults import Edit, Nudge
from harness.record.run import StepRecord
from harness.verdict import FAILED, PASSED

NEARBY_LINES = 20
# The chance of a red before anything is known. A step without checks can only crash.
FIRST_GUESS = {True: 0.5, False: 0.25}


def places_of(how: Edit | Nudge) -> Sequence[object]:
    """From the widest to the narrowest."""
    if isinstance(how, Edit):
        return "any", how.file, (how.file, min(how.lines) // NEARBY_LINES)
    return (how.step,)


class History:
    def __init__(self) -> None:
        self._runs: Counter[object] = Counter()
        self._reds: Counter[object] = Counter()
        self._seconds: dict[str, float] = {}  # the baseline's are longer, as it measures coverage

    def add(self, record: StepRecord, places: Sequence[object]) -> None:
        for place in places if record.argv else ():
            self._runs[record.key, place] += 1
            self._reds[record.key, place] += record.status == FAILED
        if record.status == PASSED:
            self._seconds[record.key] = min(self._seconds.get(record.key, 1e9), record.seconds)

    def wait_for_a_red(
        self, step: Step, baseline_seconds: float, places: Sequence[object]
    ) -> float:
        """Its time over its chance. Steps in this order reach a red soonest, on average."""
        chance = FIRST_GUESS[bool(step.checks)]
        for place in places:  # the wider place's chance counts as two runs at the narrower
            chance = (self._reds[step.key, place] + 2 * chance) / (self._runs[step.key, place] + 2)
        return self._seconds.get(step.key, baseline_seconds / 2) / chance
