"""`run.json`: all that a run found, from which every report can be made again."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.checks.context import Outputs
from harness.plan.model import BEST, Request, Step, log_file, results_folder
from harness.record.environment import shown_value
from harness.record.hashing import RUN_FILE
from harness.record.secrets import Redactor, placeholder, withheld_values
from harness.verdict import FAILED, PASSED, SKIPPED, Verdict
from tipc_common.errors import InputError, some
from tipc_common.files import atomic
from tipc_common.files.versioned import read_versioned

FORMAT = 3
MAX_INDENTED_STEPS = 200  # indenting makes Python's encoder several times slower
EXIT_CHECK = "exit"
RESULTS_CHECK = "results"
RULES_CHECK = "rules"
CONFIG_CHECK = "config"  # of a file that was found in a folder
THROUGHPUT_CHECK = "throughput"
PROGRAM_CHECK = "program"  # the start of the name of a row for each program of a shell script
STOPPED = " (stopped)"  # after the name of a program that its script stopped
RUN_CHECKS = ("finished", "ran", "gates", "baseline")  # on a suite or the run as a whole


def is_gate(verdict: Verdict) -> bool:
    """Whether it is the row of a check on numbers."""
    others = EXIT_CHECK, RESULTS_CHECK, RULES_CHECK, CONFIG_CHECK, THROUGHPUT_CHECK, *RUN_CHECKS
    return verdict.check not in others and not verdict.check.startswith(PROGRAM_CHECK)


@dataclass
class FailedAttempt:
    """An earlier try at a step, in the same run."""

    checks: list[str]  # those that were red
    message: str
    log: str = ""  # from the run's folder, once a later attempt has set it aside

    def __str__(self) -> str:
        return f"{self.message} (log: {self.log})" if self.log else self.message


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
    scores: dict[str, float] = field(default_factory=dict)  # accuracies found in what it wrote
    runtime: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # hashes of what it wrote or may have read
    warnings: list[str] = field(default_factory=list)
    interrupted: bool = False
    failed_attempts: list[FailedAttempt] = field(default_factory=list)
    flaky: bool = False  # it passed after those
    # Of a step that ran on a cluster:
    node: str = ""
    job: str = ""
    ticket: str = ""
    machine: dict[str, Any] = field(default_factory=dict)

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

    @property
    def attempts_told(self) -> str:
        attempts = enumerate(self.failed_attempts, 1)
        return "; ".join(f"attempt {number}: {attempt}" for number, attempt in attempts)

    @property
    def accuracies(self) -> dict[str, float]:
        """The one that it reports, or else those that were found in its results."""
        reported = self.metrics.get("acc", -1)
        return {"acc": reported} if 0 <= reported <= 1 else self.scores

    @property
    def seen(self) -> str:
        """How much of it the probe saw."""
        return ", ".join(verdict.seen for verdict in self.verdicts if verdict.seen)

    def redact(self, redactor: Redactor) -> None:
        """All that came from the step or from the caller's values."""
        for name in ("dataset", "argv", "cwd", "metrics", "scores", "runtime", "warnings"):
            setattr(self, name, redactor.data(getattr(self, name)))
        self.files = redactor.data(self.files)
        for verdict in self.verdicts:
            for name in (
                "message",
                "place",
                "detail",
                "story",
                "blind_spots",
                "changes",
                "warnings",
            ):
                setattr(verdict, name, redactor.data(getattr(verdict, name)))
            verdict.check = Redactor().text(verdict.check)


_PLAIN_VERDICT = vars(Verdict(""))
# Format 2 kept these in a verdict's `detail`.
_MOVED_FROM_DETAIL = ("scale", "golden", "changes", "same_revision", "same_setting", "setting")


def _stored_fields(value: object) -> dict[str, Any]:
    """Most of a verdict's fields are empty in most rows."""
    if not isinstance(value, Verdict):
        return vars(value)
    always = ("status", "message", "observed", "limit", "check")
    return {n: v for n, v in vars(value).items() if n in always or v != _PLAIN_VERDICT[n]}


def _verdict_from(stored: dict[str, Any]) -> Verdict:
    detail = stored.get("detail", {})
    return Verdict(**stored, **{n: detail.pop(n) for n in _MOVED_FROM_DETAIL if n in detail})


def _step_from(stored: dict[str, Any]) -> StepRecord:
    record = StepRecord(**stored)
    record.verdicts = list(map(_verdict_from, stored["verdicts"]))
    record.failed_attempts = [FailedAttempt(**one) for one in stored.get("failed_attempts", ())]
    if "interrupted" not in stored:  # format 2 says so only in words
        record.interrupted = any(v.message.startswith("interrupted") for v in record.verdicts[:1])
    return record


@dataclass
class Run:
    folder: Path
    request: Request  # with placeholders for the values that are withheld
    started: str
    environment: dict[str, Any]
    hashes: dict[str, str]
    steps: list[StepRecord] = field(default_factory=list)
    overall: list[StepRecord] = field(default_factory=list)  # verdicts that belong to no step
    seconds: float = 0.0
    revision: str = ""  # a hash of its code and inputs
    expectations: str = ""  # a hash of its goldens and limits
    best: str = ""  # the run that `--baseline best` stood for, if there was one
    digests: dict[str, str] = field(default_factory=dict)  # of withheld values and variables
    # Of the steps that are to run again, by their keys. Each one's next record takes them over.
    failed_attempts: dict[str, list[FailedAttempt]] = field(default_factory=dict)

    @property
    def records(self) -> list[StepRecord]:
        return self.steps + self.overall

    @property
    def title(self) -> str:
        return some(list(dict.fromkeys(step.suite for step in self.steps)), 3, " + ") or "nothing"

    @property
    def baseline(self) -> Path | None:
        if self.request.baseline == BEST:
            return Path(self.best) if self.best else None
        return Path(self.request.baseline) if self.request.baseline else None

    def environment_of(self, record: StepRecord) -> dict[str, Any]:
        return self.environment | record.machine

    def results(self, record: StepRecord) -> Path:
        return results_folder(self.folder, record.key)

    def outputs(self, record: StepRecord, owner: str = "the step") -> Outputs:
        outputs = Outputs(owner, self.results(record), record.metrics)
        outputs.log = self.log(record)
        return outputs

    def log(self, record: StepRecord) -> Path:
        return log_file(self.folder, record.key)

    def save(self) -> None:
        content = {"format": FORMAT, **vars(self)}
        del content["folder"]
        indent = 1 if len(self.steps) <= MAX_INDENTED_STEPS else None
        text = json.dumps(content, default=_stored_fields, indent=indent)
        atomic.write_bytes(self.folder / RUN_FILE, f"{text}\n".encode())


def _withhold(content: dict[str, Any]) -> None:
    """Format 1 stored every value, and reports made from it must not repeat them."""
    request = content["request"]
    cwd = Path(request["cwd"])
    secret = {name: request["values"][name] for name in withheld_values(request["values"], (), cwd)}
    request["values"] |= {name: placeholder(name) for name in secret}
    settings = content["environment"]["settings"]
    settings |= {name: shown_value(name, value) for name, value in settings.items()}
    for record in content["steps"]:
        record.redact(Redactor.of(secret, (), cwd))


def load_run(place: Path) -> Run:
    folder = (place.parent if place.name == RUN_FILE else place).resolve()
    path = folder / RUN_FILE
    if not path.is_file():
        raise InputError(f"{place} is not a run's folder: it has no {RUN_FILE}")
    content = read_versioned(path, FORMAT)
    try:
        for group in ("steps", "overall"):
            content[group] = list(map(_step_from, content[group]))
        content["failed_attempts"] = {
            key: [FailedAttempt(**one) for one in attempts]
            for key, attempts in content.get("failed_attempts", {}).items()
        }
        if "digests" not in content:
            _withhold(content)
        asked: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in content["request"].items()
        }
        content["request"] = Request(**asked)
        return Run(folder, **content)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged, or is not this program's") from None
