"""What a rule is, and running them all."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

from harness.probe.observations import Observation
from harness.rules import rule_modules
from harness.rules.evidence import Evidence


@dataclass
class Finding:
    seen: str  # a sentence without its full stop, which says when and in what
    at: Observation | None = None  # for the rank and the user's line
    fails: bool = True  # else it is only suspect
    place: str = ""  # the layer, if it names one
    rule: str = ""
    cure: str = ""

    def text(self, with_rank: bool) -> str:
        places = [self.at.line, f"rank {self.at.rank}" * with_rank] if self.at else []
        where = ", ".join(filter(None, places))
        return f"{self.rule}: {self.seen}{f' ({where})' if where else ''}. {self.cure}"


class Rule(ABC):
    """Its name is that of its file."""

    cure: ClassVar[str]

    @abstractmethod
    def find(self, run: Evidence) -> Iterator[Finding]:
        """Fail only what is almost never meant."""


def findings_in(run: Evidence) -> list[Finding]:
    """At most one for each rule: its first failure, or else its first warning."""
    found = []
    for name, module in rule_modules().items():
        import_module(module)
        (rule,) = (kind for kind in Rule.__subclasses__() if kind.__module__ == module)
        if finding := min(rule().find(run), key=lambda one: not one.fails, default=None):
            finding.rule = name
            finding.cure = rule.cure
            found.append(finding)
    return found
