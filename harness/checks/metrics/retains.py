"""A metric that keeps a share of another step's."""

from typing import Annotated

from pydantic import Field

from harness.checks.base import Check
from harness.checks.context import Context, Outputs
from harness.verdict import Uncheckable, Verdict, status_of


def keeps_share(name: str, ours: Outputs, other: Outputs, min_share: float) -> Verdict:
    value = ours.metric(name)
    theirs = other.metric(name)
    if theirs <= 0:
        raise Uncheckable(f"{other.owner} has {name} = {theirs}, which anything would retain")
    share = value / theirs
    message = f"{name} is {value:.4g}, {share:.1%} of {theirs:.4g} in {other.owner}"
    return Verdict(status_of(share >= min_share), message, share, min_share)


class Retains(Check):
    kind = "retains"
    step_fields = ("step",)
    step: str
    name: str = "acc"
    share: Annotated[float, Field(gt=0)] = 0.99

    def judge(self, context: Context) -> list[Verdict]:
        return [keeps_share(self.name, context.results, context.step(self.step), self.share)]
