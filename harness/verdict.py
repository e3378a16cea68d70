"""What a check found."""

import math
from dataclasses import dataclass, field
from typing import Any

from tipc_common.render import times

PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"
FLAKY = "flaky"  # no status: reports say it of a step that passed after it had failed
ONE_ANSWER = "one answer for every input"
MIN_INPUTS = 4  # that must get the same answer for that to be said


class Uncheckable(Exception):
    """There was nothing sound to compare, which fails the check."""


@dataclass
class Verdict:
    status: str
    message: str = ""
    observed: float | None = None
    limit: float | None = None
    check: str = ""
    tolerance: str = ""  # the name of the stored tolerance behind `limit`, as in logits/fp32
    place: str = ""  # the first thing that diverged
    detail: dict[str, Any] = field(default_factory=dict)  # for the page's charts and lists only
    scale: float = 1.0  # of the values, where `observed` is an absolute error
    # What a watched step's row says:
    story: list[tuple[str, str]] = field(default_factory=list)  # a red's lines, with their labels
    seen: str = ""
    blind_spots: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what is suspect, and stays green
    programs: list[str] = field(default_factory=list)  # those of a shell script that got through
    # How it stands to its golden:
    golden: str = ""  # the file's name
    unrecorded: bool = False  # there is no such file yet
    outdated: bool = False  # it passes, and an update would still replace the file
    changes: list[tuple[str, str]] = field(default_factory=list)  # since then, each with its kind
    same_revision: bool = False  # the code and the inputs are the golden's
    same_setting: bool = False  # and so are the machine, the packages and the threads
    setting: str = ""  # a hash of those

    def __post_init__(self) -> None:
        if self.observed is not None and not math.isfinite(self.observed):
            self.observed = None  # JSON has no infinity

    def tell(self, headline: str, kind: str, sentence: str) -> None:
        """Begin a story. The message holds all of it on one line."""
        self.story = [("", headline), (kind, sentence)]
        self.message = f"{headline}: {sentence}"

    def go_on(self, label: str, text: str) -> None:
        if text:
            self.message += f". {label.capitalize()}: {text}"
            self.story += [(label, text)] if self.story else []

    @property
    def lacks_tolerance(self) -> bool:
        """It measured an error, and had no limit to hold it to."""
        return bool(self.tolerance) and self.limit is None and self.observed is not None


def one_answer_warning(finding: str) -> str:
    return f"{ONE_ANSWER}: {finding}. Its golden guards little; is the model trained and loaded?"


def status_of(passed: bool) -> str:
    return PASSED if passed else FAILED


def within(error: float, limit: float | None) -> bool:
    """False for NaN, and when there is no limit to be within."""
    return limit is not None and error <= limit


def against(error: float, limit: float | None) -> str:
    if limit is None:
        return f"{error:.2g}, and no limit is set: `tipc-harness golden update` measures one"
    if limit and limit < error < math.inf:
        return f"{error:.2g}, which is {times(error / limit)} times the limit of {limit:.2g}"
    return f"{error:.2g}, against the limit of {limit:.2g}"
