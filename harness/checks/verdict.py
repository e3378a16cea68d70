"""What a check found."""

from dataclasses import dataclass, field
from typing import Any

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


class Uncheckable(Exception):
    """There was nothing sound to compare, which fails the check."""


class Blind(Uncheckable):
    """The reference is sound, but no result could fail against it."""


@dataclass
class Verdict:
    status: str
    message: str = ""
    observed: float | None = None
    limit: float | None = None
    check: str = ""
    tolerance: str = ""  # the name of the stored tolerance behind `limit`, as in logits/fp32
    place: str = ""  # the first thing that diverged
    detail: dict[str, Any] = field(default_factory=dict)  # for the report's charts and lists


def status_of(passed: bool) -> str:
    return PASSED if passed else FAILED


def within(error: float, limit: float | None) -> bool:
    """False for NaN, and when there is no limit to be within."""
    return limit is not None and error <= limit


def against(error: float, limit: float | None) -> str:
    if limit is None:
        return f"{error:.2g}, and no tolerance is set: give one, or run `tipc-harness tolerances`"
    times = ", against"
    if limit and error > limit:
        times = f", which is {float(f'{error / limit:.3g}'):,.10g} times"
    return f"{error:.2g}{times} the limit of {limit:.2g}"
