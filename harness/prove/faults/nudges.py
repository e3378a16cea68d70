"""Scaling the output of one watched layer."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.checks.context import Golden
from harness.checks.watch.layers import Watch
from harness.plan.model import Step
from harness.prove.faults import Fault, Nudge
from tipc_common.render import significant

MARGIN = 2  # the planted nudge over the smallest that the gate notices
UNGATED_NUDGE = 0.01


class Sensitivity(NamedTuple):
    step: str
    layer: str
    smallest: float  # the relative change of size that its gate notices; infinite if none
    can_be_planted: bool  # an engine's outputs are no layers


def sensitivities(steps: Sequence[Step]) -> Iterator[Sensitivity]:
    """Scaling an output by 1 + x moves its size by x, so the limit on its size is the answer."""
    for step in steps:
        for check in (c for c in step.checks if isinstance(c, Watch) and c.golden):
            trace = Golden(check.golden or step.cwd).trace
            is_model = any(entry.kind == "weights" for entry in trace.entries)
            smallest: dict[str, float] = {}
            for entry, values, limits in zip(
                trace.entries, trace.values, trace.limits, strict=True
            ):
                if entry.kind == "forward" and entry.form.startswith("float"):
                    layer = re.sub(r"\[.*", "", entry.name)
                    limit = float(limits[0]) if values[0] else math.inf
                    smallest[layer] = min(smallest.get(layer, math.inf), limit)
            yield from (Sensitivity(step.key, *pair, is_model) for pair in smallest.items())


def nudges(layers: Sequence[Sensitivity], count: int, seed: int) -> Iterator[Fault]:
    possible = [layer for layer in layers if layer.can_be_planted]
    chosen = random.Random(seed).sample(range(len(possible)), min(count, len(possible)))
    for step, layer, smallest, _ in (possible[at] for at in sorted(chosen)):
        size = significant(MARGIN * smallest, 2) if math.isfinite(smallest) else UNGATED_NUDGE
        change = f"output times {1 + size:.8g} in {step.partition('/')[2]}"
        yield Fault("nudge", layer, change, Nudge(step, layer, 1 + size), layer)
