"""The results as pandas tables. Every rendering, and the exit code, comes from these."""

import shlex
from dataclasses import dataclass
from typing import Any

import pandas as pd

from harness.checks.accuracy import wilson
from harness.checks.verdict import FAILED, PASSED, SKIPPED
from harness.records import Run
from tipc_common.text import encode_csv, inert

RESULT_COLUMNS = ["suite", "mode", "step", "stage", "device", "check", "status"]
RESULT_COLUMNS += ["observed", "limit", "seconds", "message"]
ACCURACY_COLUMNS = ["suite", "step", "dataset", "samples", "acc", "acc_low", "acc_high"]
ACCURACY_COLUMNS += ["norm_edit_dis"]


def results_table(run: Run) -> pd.DataFrame:
    rows = [
        (
            *(step.suite, run.request.mode, step.name, step.stage, step.device),
            *(v.check, v.status, v.observed, v.limit, step.seconds, v.message, v.place),
        )
        for step in run.records
        for v in step.verdicts
    ]
    table = pd.DataFrame(rows, columns=[*RESULT_COLUMNS, "place"])
    return table.astype({"observed": float, "limit": float})


def accuracy_table(run: Run) -> pd.DataFrame:
    rows = []
    for step in run.steps:
        accuracy, samples = step.metrics.get("acc"), int(step.metrics.get("samples", 0))
        if accuracy is None:
            continue
        interval = wilson(accuracy, samples) if samples > 0 and 0 <= accuracy <= 1 else (None, None)
        floor = next((v.limit for v in step.verdicts if v.check == "metric acc"), None)
        rows.append(
            (
                *(step.suite, step.name, step.dataset or step.name, samples or None, accuracy),
                *(*interval, step.metrics.get("norm_edit_dis"), floor, step.published, step.status),
            )
        )
    table = pd.DataFrame(rows, columns=[*ACCURACY_COLUMNS, "floor", "published", "status"])
    return table.astype({"samples": "Int64"})


def records_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows with None for what is missing."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def to_csv(table: pd.DataFrame) -> bytes:
    guarded = table.copy()
    for column in table.select_dtypes(exclude="number"):
        guarded[column] = table[column].map(inert, na_action="ignore")
    return encode_csv(guarded.to_csv(index=False, lineterminator="\r\n"))


@dataclass(frozen=True)
class Outcome:
    run: Run
    results: pd.DataFrame
    accuracy: pd.DataFrame

    @classmethod
    def of(cls, run: Run) -> "Outcome":
        return cls(run, results_table(run), accuracy_table(run))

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
        return ", ".join(f"{self.count(status)} {status}" for status in (FAILED, PASSED, SKIPPED))

    def skips(self) -> dict[str, list[str]]:
        """Steps by the reason for which they, or one of their checks, were skipped."""
        skipped = self.results[self.results.status == SKIPPED]
        named = skipped.step.where(skipped.check == "exit", skipped.step + " " + skipped.check)
        return {str(why): list(steps) for why, steps in named.groupby(skipped.message, sort=False)}

    def reproduce(self, suite: str, step: str) -> str:
        """A command that runs just this step, with those that it needs."""
        request = self.run.request
        words = ["tipc-harness", "run", *request.suites]
        if any((record.suite, record.name) == (suite, step) for record in self.run.steps):
            words += ["--only", step if len(request.suites) == 1 else f"{suite}/{step}"]
        return shlex.join(words + request.options())
