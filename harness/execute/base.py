"""What every executor offers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from harness.plan.model import Step
from harness.record.open_run import OpenRun


class Obstacle(NamedTuple):
    """Why a step can never run here."""

    kind: Literal["gpu", "module", "other"]
    reason: str


@dataclass(frozen=True)
class Attempt:
    """One try at a step."""

    step: Step
    results: Path
    log: Path
    more_words: tuple[str, ...]  # with which it goes on from an earlier attempt's files
    began_ns: int  # by the file system's clock


@dataclass
class Exit:
    problem: str  # empty if all went well
    code: int | None = None
    seconds: float = 0.0
    peak_mb: float = 0.0  # of its largest process
    cancelled: bool = False
    argv: list[str] = field(default_factory=list)
    threads: int = 0


class Executor(Protocol):
    def __init__(self, opened: OpenRun, jobs: int | None) -> None: ...

    def __enter__(self) -> object:
        """First end whatever a killed harness left running for this run."""

    def __exit__(self, *error: object) -> None:
        """Leave nothing running."""

    def obstacle(self, step: Step) -> Obstacle | None: ...

    @property
    def full(self) -> bool:
        """Whether there is room for no step at all."""

    def has_room(self, step: Step) -> bool: ...

    def submit(self, attempt: Attempt) -> None: ...

    def wait(self) -> list[tuple[Attempt, Exit]]:
        """Those that have ended, as soon as there is one."""

    def cancel(self) -> None:
        """End every step. A signal handler may call this."""
