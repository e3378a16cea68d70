"""What every executor offers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from harness.plan.model import Request, Step, written_folder
from harness.record.open_run import OpenRun

INTERRUPTED = "interrupted"
ObstacleKind = Literal["gpu", "nodes", "module"]


class Obstacle(NamedTuple):
    """Why a step can never run here."""

    kind: ObstacleKind
    reason: str


@dataclass(frozen=True)
class Attempt:
    """One try at a step."""

    step: Step
    results: Path
    log: Path
    more_words: tuple[str, ...]  # with which it goes on from an earlier attempt's files
    began_ns: int  # by the file system's clock
    earlier_log: Path | None = None  # where the last attempt's was set aside

    @property
    def run(self) -> Path:
        return self.results.parents[2]

    @property
    def layer(self) -> Path:
        return written_folder(self.run, self.step.key)


@dataclass
class Exit:
    problem: str  # empty if all went well
    code: int | None = None
    seconds: float = 0.0
    peak_mb: float = 0.0  # of its largest process
    cancelled: bool = False
    argv: list[str] = field(default_factory=list)
    threads: int = 0
    obstacle: ObstacleKind | None = None  # one that showed only where the step was to run
    node: str = ""
    job: str = ""
    ticket: str = ""
    story: list[tuple[str, str]] = field(default_factory=list)  # of a step that had to be ended
    warning: str = ""
    machine: dict[str, Any] = field(default_factory=dict)  # if that is not the harness's own


class Executor(Protocol):
    @staticmethod
    def check_request(request: Request) -> None:
        """Refuse wrong options, before the run has a folder."""

    def __init__(self, opened: OpenRun, jobs: int | None) -> None: ...

    def __enter__(self) -> object:
        """First end whatever a killed harness left running, but for what can be adopted."""

    def __exit__(self, *error: object) -> None:
        """Leave nothing running."""

    def obstacle(self, step: Step) -> Obstacle | None: ...

    @property
    def full(self) -> bool:
        """Whether there is room for no step at all."""

    def has_room(self, step: Step) -> bool:
        """The answer is the same for all steps of one `size`."""

    def adopt(self, step: Step) -> bool:
        """Take over the attempt that a killed harness submitted, if that went on without it."""

    def submit(self, attempt: Attempt) -> None: ...

    def wait(self) -> list[tuple[Attempt, Exit]]:
        """Those that have ended, as soon as there is one."""

    def cancel(self) -> None:
        """End every step. A signal handler may call this."""
