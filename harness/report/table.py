"""The results as pandas tables. Every rendering, and the exit code, comes from these."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from harness.compare.statistics import wilson
from harness.golden.origin import CHANGE_KINDS
from harness.record.run import CONFIG_CHECK, EXIT_CHECK, THROUGHPUT_CHECK, Run, StepRecord, is_gate
from harness.text import SIMILARITY_METRIC
from harness.verdict import FAILED, FLAKY, PASSED, SKIPPED
from tipc_common.errors import some
from tipc_common.files.text import encode_csv, inert

STATUSES = (FAILED, PASSED, SKIPPED)
PROGRAM = "tipc-harness"
RESULT_COLUMNS = ["suite", "mode", "step", "stage", "device", "check", "status"]
RESULT_COLUMNS += ["observed", "limit", "seconds", "message"]
ACCURACY_COLUMNS = ["suite", "step", "dataset", "samples", "acc", "acc_low", "acc_high"]
ACCURACY_COLUMNS += [SIMILARITY_METRIC, "metric", "previous"]
ACCURACY_CHECKS = ("metric acc", "no_worse", "retains", "watch results")


def results_table(run: Run) -> pd.DataFrame:
    rows = [
        (
            *(step.suite, run.request.mode, step.name, step.stage, step.device),
            *(v.check, v.status, v.observed, v.limit, step.seconds, v.message, v.place),
            step.node,
        )
        for step in run.records
        for v in step.verdicts
    ]
    table = pd.DataFrame(rows, columns=[*RESULT_COLUMNS, "place", "node"])
    return table.astype({"observed": float, "limit": float})


def accuracy_table(run: Run, earlier: Sequence[Run] = ()) -> pd.DataFrame:
    rows = []
    before = {
        (step.key, name): value
        for other in earlier
        for step in other.steps
        for name, value in step.accuracies.items()
    }
    for step, name, accuracy in ((s, *pair) for s in run.steps for pair in s.accuracies.items()):
        samples = int(step.metrics.get("samples", 0))
        low, high = wilson(accuracy, samples) if 0 < samples < 2**53 else (None, None)
        gates = [v for v in step.verdicts if v.check.startswith(ACCURACY_CHECKS)]
        rows.append(
            {
                "suite": step.suite,
                "step": step.name,
                "dataset": step.dataset or step.name,
                "samples": samples if low is not None else None,
                "acc": accuracy,
                "metric": name,
                "previous": before.get((step.key, name)),
                "acc_low": low,
                "acc_high": high,
                SIMILARITY_METRIC: step.metrics.get(SIMILARITY_METRIC),
                "model": step.runtime.get("model") or step.labels.get("model", ""),
                "engine": step.runtime.get("engine") or step.labels.get("engine", ""),
                "floor": next((v.limit for v in gates if v.check == "metric acc"), None),
                "published": step.published,
                "status": FAILED if any(v.status == FAILED for v in gates) else PASSED,
            }
        )
    columns = [*ACCURACY_COLUMNS, "model", "engine", "floor", "published", "status"]
    return pd.DataFrame(rows, columns=columns).astype({"samples": "Int64"})


def _withheld_options(run: Run) -> dict[str, str]:
    """By name. The shell takes each value from a variable, and stops if that is not set."""
    options = {}
    for name, shown in run.request.values.items():
        if f"--set {name}" in run.digests:
            own = re.sub(r"\W", "_", f"tipc_{name}", flags=re.ASCII).upper()
            variable = shown[1:] if re.fullmatch(r"\$\w+", shown) else own
            value = f'"${{{variable}:?set it to the withheld value}}"'
            options[name] = shlex.quote(f"--set={name}=") + value
    return options


def accept_command(run: Run) -> str:
    words = [PROGRAM, "golden", "update", os.path.relpath(run.folder)]
    return " ".join([shlex.join(words), *_withheld_options(run).values()])


def records_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows with None for what is missing."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def to_csv(table: pd.DataFrame) -> bytes:
    guarded = table.copy()
    for column in table.select_dtypes(exclude="number"):
        guarded[column] = table[column].map(inert, na_action="ignore")
    return encode_csv(guarded.to_csv(index=False, lineterminator="\r\n"))


class SuiteOutcome(NamedTuple):
    name: str
    status: str
    record: StepRecord  # the first with that status
    message: str


def _suite_outcome(name: str, records: Sequence[StepRecord]) -> SuiteOutcome:
    record = min(records, key=lambda record: STATUSES.index(record.status))
    verdict = next(verdict for verdict in record.verdicts if verdict.status == record.status)
    message = f"{record.stage}: {verdict.message}" if record.device else verdict.message
    if record.status == PASSED:
        steps = [step for step in records if step.device]
        message = f"{sum(step.status == PASSED for step in steps)} of {len(steps)} steps ran"
    return SuiteOutcome(name, record.status, record, message)


@dataclass(frozen=True)
class Outcome:
    run: Run
    results: pd.DataFrame
    accuracy: pd.DataFrame

    @classmethod
    def of(cls, run: Run, earlier: Sequence[Run] = ()) -> "Outcome":
        return cls(run, results_table(run), accuracy_table(run, earlier))

    @cached_property
    def has_several_suites(self) -> bool:
        return len({step.suite for step in self.run.steps}) > 1 or self._has_refusals

    @property
    def _has_refusals(self) -> bool:
        return any(record.verdicts[0].check == CONFIG_CHECK for record in self.run.overall)

    def name(self, suite: str, step: str) -> str:
        """Configs give their steps the same names, so a run of several shows the suite too."""
        return f"{suite}/{step}" if self.has_several_suites else step

    def name_of(self, step: StepRecord) -> str:
        return self.name(step.suite, step.name)

    def by_suite(self) -> list[SuiteOutcome]:
        """For a run of several, with the red ones first."""
        groups: dict[str, list[StepRecord]] = defaultdict(list)
        for record in self.run.records if self.has_several_suites else ():
            is_file = record.verdicts[0].check == CONFIG_CHECK
            groups[record.key if is_file else record.suite].append(record)
        found = [_suite_outcome(name, records) for name, records in groups.items()]
        return sorted(found, key=lambda suite: STATUSES.index(suite.status))

    def throughputs(self) -> list[tuple[str, str]]:
        rows = ((step, verdict) for step in self.run.steps for verdict in step.verdicts)
        timed = ((step, v) for step, v in rows if v.check == THROUGHPUT_CHECK and v.seen)
        return [(self.name_of(step), verdict.message) for step, verdict in timed]

    def rows(self, status: str) -> list[dict[str, Any]]:
        return records_of(self.results[self.results.status == status])

    def count(self, status: str) -> int:
        return int((self.results.status == status).sum())

    @property
    def passed(self) -> bool:
        return self.count(FAILED) == 0 and self.count(PASSED) > 0

    @property
    def word(self) -> str:
        return PASSED if self.passed else FAILED

    @property
    def tally(self) -> str:
        return ", ".join(f"{self.count(status)} {status}" for status in STATUSES)

    @property
    def flaky(self) -> list[StepRecord]:
        return [step for step in self.run.steps if step.flaky]

    @cached_property
    def caveat(self) -> str:
        """What the headline adds to its verdict."""
        flaky = f"{FLAKY}: {some(list(map(self.name_of, self.flaky)), 3)}" if self.flaky else ""
        return "; ".join(filter(None, (flaky, self._ungated())))

    def _ungated(self) -> str:
        """For the headline of a green run, if a suite of it compared no number."""
        suites = dict.fromkeys(step.suite for step in self.run.steps)
        rows = ((step, verdict) for step in self.run.records for verdict in step.verdicts)
        gated = {step.suite for step, v in rows if is_gate(v) and v.status != SKIPPED}
        ungated = [suite for suite in suites if suite not in gated]
        if not (self.passed and ungated):
            return ""
        where = f" in {some(ungated, 3)}" if gated else ""
        return f"only exit codes were checked{where}"

    @cached_property
    def changes(self) -> list[tuple[str, str]]:
        """What differs from the records of the goldens that failed; the likeliest cause first."""
        verdicts = (verdict for step in self.run.steps for verdict in step.verdicts)
        listed = ((kind, text) for v in verdicts for kind, text in v.changes)
        return sorted(dict.fromkeys(listed), key=lambda change: CHANGE_KINDS.index(change[0]))

    @property
    def accept(self) -> str:
        """The command that records new goldens, if that would mend a failure."""
        verdicts = (verdict for step in self.run.steps for verdict in step.verdicts)
        mendable = any(v.status == FAILED and v.golden for v in verdicts)
        return accept_command(self.run) if mendable and not self.run.request.against else ""

    @property
    def reference(self) -> str:
        return "reference" if self.run.request.against else "goldens"

    def story(self, row: Mapping[str, Any]) -> list[tuple[str, str]]:
        """The lines of a red row, if it has a story."""
        key = row["suite"], row["step"]
        steps = (step for step in self.run.steps if (step.suite, step.name) == key)
        return next(
            (v.story for step in steps for v in step.verdicts if v.check == row["check"]), []
        )

    def blind_spots(self) -> dict[str, list[str]]:
        """Steps by what the probe could not see or gate in them."""
        steps: dict[str, list[str]] = {}
        for step in self.run.steps:
            for spot in (spot for verdict in step.verdicts for spot in verdict.blind_spots):
                steps.setdefault(spot, []).append(self.name_of(step))
        return steps

    def warnings(self) -> dict[str, list[str]]:
        """Steps by the warning that they printed."""
        steps: dict[str, list[str]] = {}
        for step in self.run.steps:
            for warning in step.warnings:
                steps.setdefault(warning, []).append(self.name_of(step))
        return steps

    def skips(self) -> dict[str, list[str]]:
        """Steps by the reason for which they, or one of their checks, were skipped."""
        names: dict[str, list[str]] = {}
        for step in self.run.records:
            never_ran = step.device and not step.finished
            for verdict in step.verdicts[:1] if never_ran else step.verdicts:
                if verdict.status == SKIPPED:
                    check = (
                        "" if verdict.check in (EXIT_CHECK, CONFIG_CHECK) else f" {verdict.check}"
                    )
                    names.setdefault(verdict.message, []).append(self.name_of(step) + check)
        return names

    def reproduce(self, suite: str, step: str) -> str:
        """A command that runs just this step, with those that it needs."""
        request = self.run.request
        words = [PROGRAM, "run", *request.suites]
        if any((record.suite, record.name) == (suite, step) for record in self.run.steps):
            words += ["--only", self.name(suite, step)]
        withheld = _withheld_options(self.run)
        stored = {name: value for name, value in request.values.items() if name not in withheld}
        words += replace(request, values=stored).options()
        return " ".join([shlex.join(words), *withheld.values()])
