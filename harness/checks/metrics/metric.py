"""A metric within bounds."""

from pydantic import model_validator

from harness.checks.base import Check
from harness.checks.context import Context
from harness.verdict import FAILED, PASSED, Verdict


def bounded(name: str, value: float, low: float | None, high: float | None) -> Verdict:
    if low is not None and value < low:
        return Verdict(FAILED, f"{name} is {value:.6g}, below {low:.6g}", value, low)
    if high is not None and value > high:
        return Verdict(FAILED, f"{name} is {value:.6g}, above {high:.6g}", value, high)
    return Verdict(PASSED, f"{name} is {value:.6g}", value, high if low is None else low)


class Metric(Check):
    kind = "metric"
    name: str
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> "Metric":
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        return self

    @property
    def title(self) -> str:
        return f"metric {self.name}"

    def judge(self, context: Context) -> list[Verdict]:
        return [bounded(self.name, context.results.metric(self.name), self.at_least, self.at_most)]
