"""`run.json`: all that a run found, from which every report can be made again."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from harness.checks.verdict import FAILED, PASSED, SKIPPED, Verdict
from harness.suite.plan import Request, Step, log_file, results_folder
from tipc_common import atomic
from tipc_common.errors import InputError
from tipc_common.versioned import read_versioned

FORMAT = 1
EXIT_CHECK, RESULTS_CHECK, BASELINE_CHECK = "exit", "results", "no_worse than baseline"
RUN_CHECKS = ("finished", "ran", "baseline")


@dataclass
class StepRecord:
    suite: str
    name: str
    stage: str
    device: str
    verdicts: list[Verdict] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    dataset: str = ""
    published: float | None = None
    argv: list[str] = field(default_factory=list)
    cwd: str = ""
    threads: int = 0
    began: float = 0.0  # seconds into the run
    seconds: float = 0.0
    peak_mb: float = 0.0
    metrics: dict[str, float] = field(default_factory=dict)
    runtime: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, step: Step, status: str, message: str) -> "StepRecord":
        verdicts = [Verdict(status, message, check=EXIT_CHECK)]
        identity = step.suite, step.name, step.stage, step.device
        labels = {"engine": step.engine, **step.labels} if step.engine else dict(step.labels)
        return cls(*identity, verdicts, labels, step.dataset, step.published)

    @property
    def key(self) -> str:
        return f"{self.suite}/{self.name}"

    @property
    def finished(self) -> bool:
        """Its program ended well, whatever its checks say."""
        return any(v.check == EXIT_CHECK and v.status == PASSED for v in self.verdicts)

    @property
    def status(self) -> str:
        statuses = {verdict.status for verdict in self.verdicts}
        return next(status for status in (FAILED, PASSED, SKIPPED) if status in statuses)


@dataclass
class Run:
    folder: Path
    request: Request
    started: str
    environment: dict[str, Any]
    hashes: dict[str, str]
    steps: list[StepRecord] = field(default_factory=list)
    overall: list[StepRecord] = field(default_factory=list)  # verdicts that belong to no step
    seconds: float = 0.0

    @property
    def records(self) -> list[StepRecord]:
        return self.steps + self.overall

    @property
    def title(self) -> str:
        return " + ".join(dict.fromkeys(step.suite for step in self.steps)) or "nothing"

    def results(self, record: StepRecord) -> Path:
        return results_folder(self.folder, record.key)

    def log(self, record: StepRecord) -> Path:
        return log_file(self.folder, record.key)

    def save(self) -> None:
        content = {"format": FORMAT, **asdict(self)}
        del content["folder"]
        atomic.write_json(self.folder / "run.json", content)


def load_run(place: Path) -> Run:
    folder = (place.parent if place.name == "run.json" else place).resolve()
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{place} is not a run's folder: it has no run.json")
    content = read_versioned(path, FORMAT)
    try:
        asked: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in content["request"].items()
        }
        content["request"] = Request(**asked)
        for group in ("steps", "overall"):
            content[group] = [
                StepRecord(**step | {"verdicts": [Verdict(**v) for v in step["verdicts"]]})
                for step in content[group]
            ]
        return Run(folder, **content)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged, or is not this program's") from None
