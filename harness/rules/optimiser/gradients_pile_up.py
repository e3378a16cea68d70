"""Gradients that a step has used, and that the next step uses again."""

from collections.abc import Iterator

from harness.probe.observations import GradientUse
from harness.rules.base import Finding, Rule
from harness.rules.evidence import Evidence
from tipc_common.errors import some


class GradientsPileUp(Rule):
    cure = "Clear these gradients between the steps, with zero_grad() or clear_grad()"

    def find(self, run: Evidence) -> Iterator[Finding]:
        for uses in run.grouped(GradientUse, lambda seen: (seen.pid, seen.optimiser)):
            if piled := [use for use in uses if use.uncleared]:
                first = piled[0]
                yield Finding(
                    f"at step {first.step}, {first.optimiser} uses gradients that were added to "
                    f"those of its last step, in {some(first.uncleared, 3)}",
                    first,
                    fails=len(piled) > 1,
                )
