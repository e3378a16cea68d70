"""Plant each fault of the catalogue in a copy of the source, and see which check catches it."""

import argparse
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.catalogue import FAULTS, Fault
from benchmarks.scratch import output_folder, print_header, print_row, run_lite
from harness.record.run import EXIT_CHECK
from harness.report.table import Outcome
from harness.verdict import FAILED, Verdict
from tipc_common.machine import cores
from tipc_common.render import times


@dataclass(frozen=True)
class Trial:
    fault: Fault
    step: str
    red: list[Verdict]  # of the first step that failed

    @property
    def caught(self) -> bool:
        return bool(self.red) and self.red[0].check != EXIT_CHECK

    @property
    def place(self) -> str:
        return self.red[0].place if self.red else ""

    @property
    def located(self) -> bool:
        return self.place == f"layer/{self.fault.place}"

    @property
    def times_limit(self) -> float | None:
        """By how much the clearest red check with a stored tolerance passed its limit."""
        return max(
            (v.observed / v.limit for v in self.red if v.tolerance and v.observed and v.limit),
            default=None,
        )


def try_fault(fault: Fault, folder: Path) -> Trial:
    out = folder / re.sub(r"\W+", "-", fault.name)
    run = run_lite(out, ["--fail-fast", "--jobs", "1"], edits=[fault.edit])
    for step in run.records:
        if step.status == FAILED:
            return Trial(fault, step.name, [v for v in step.verdicts if v.status == FAILED])
    return Trial(fault, "", [])


def _show(trial: Trial) -> None:
    check = trial.red[0].check if trial.caught else "CRASHED" if trial.red else "SURVIVED"
    misplaced = trial.fault.place and not trial.located
    wrong = f" (should be {trial.fault.place})" if misplaced else ""
    size = times(trial.times_limit, 2) if trial.times_limit else ""
    place = trial.place.split("/")[-1] + wrong
    print_row(trial.fault.kind, trial.fault.name, f"{trial.step}: {check}", place, size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=["*"], help="globs for a fault's name or kind")
    patterns = parser.parse_args().only
    chosen = [f for f in FAULTS if any(fnmatch(f.name, p) or fnmatch(f.kind, p) for p in patterns)]
    if not chosen:
        parser.error("no fault matches")
    folder = output_folder("faults")
    if not Outcome.of(run_lite(folder / "unchanged")).passed:
        sys.exit(
            f"the suite is red without any fault, so it proves nothing: see {folder}/unchanged"
        )
    print_header("Kind", "Fault", "First red check", "Place named", "Times the limit")
    trials = []
    with ThreadPoolExecutor(cores()) as pool:
        for trial in pool.map(lambda fault: try_fault(fault, folder), chosen):
            _show(trial)
            trials.append(trial)
    caught = sum(t.caught for t in trials)
    placed = [t for t in trials if t.fault.place]
    print(f"\n{caught} of {len(trials)} caught. Runs: {folder}")
    print(
        f"{sum(t.located for t in placed)} of {len(placed)} with a known place were located there."
    )
    return int(caught < len(trials))


if __name__ == "__main__":
    sys.exit(main())
