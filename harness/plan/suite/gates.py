"""The gates that a suite puts on the caller's sets, and those of its gates that no step carries."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.checks import Check
from harness.checks.metrics.metric import Metric
from harness.checks.samples.no_worse import SetBaseline
from harness.plan.model import IdleGate
from harness.plan.suite.schema import StepShape
from harness.text.sets import KnownSet, LabelledSet, SetsSection
from tipc_common.errors import some

NO_DATA = "no --data was given"


def set_gates(known: KnownSet, section: SetsSection) -> list[Check]:
    checks: list[Check] = []
    if (floor := section.floor_of(known)) is not None:
        checks.append(Metric(name="acc", at_least=floor))
    if known.baseline:
        checks.append(SetBaseline(baseline=Path(known.baseline)))
    return checks


def idle_gates(
    document: Mapping[str, Any],
    shapes: Mapping[str, StepShape],
    section: SetsSection,
    sets: Sequence[LabelledSet],
) -> Iterator[IdleGate]:
    scoring = [family for family, shape in shapes.items() if shape.each_set]
    for family in () if sets else scoring:
        for entry in document["steps"][family].get("checks") or ():
            yield IdleGate(family, " ".join(map(str, entry)), NO_DATA)
    if not scoring:
        reason = "no step of this mode has each_set"
    elif sets:
        reason = f"--data has no set of this name; it has {some([s.name for s in sets])}"
    else:
        reason = NO_DATA
    present = {labelled.known_as for labelled in sets if scoring}
    for name, known in section.known.items():
        titles = [check.title for check in set_gates(known, section)]
        if not titles and known.published is not None and section.mean_margin is not None:
            titles = ["metric acc"]
        if name not in present:
            yield from (IdleGate(name, title, reason) for title in titles)
