"""One fault: the steps that it can reach, likeliest first, up to the first red."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

from harness.execute.local.executor import LocalExecutor
from harness.execute.scheduler import Scheduler
from harness.isolation import trees
from harness.isolation.layer import substitution
from harness.judge.step import Judge
from harness.plan import make_plan
from harness.plan.model import (
    Step,
    Suite,
    all_steps,
    results_folder,
    with_followers,
    with_needs,
    written_folder,
)
from harness.probe import NUDGE_VARIABLE
from harness.prove.doubts import Witness, is_doubtful
from harness.prove.faults import Edit, Fault, Nudge
from harness.prove.history import History, places_of
from harness.record.inputs import Inputs
from harness.record.open_run import OpenRun
from harness.record.run import EXIT_CHECK, StepRecord
from harness.verdict import FAILED, PASSED, SKIPPED
from tipc_common.files import atomic

CAUGHT = "caught"
CRASHED = "crashed"
SURVIVED = "survived"
UNREACHED = "unreached"
INCONCLUSIVE = "inconclusive"  # a step was red, but not because of the fault
OUTCOMES = (CAUGHT, CRASHED, SURVIVED, UNREACHED, INCONCLUSIVE)
# A step that takes this much longer than it did without the fault counts as hung.
HANG_FACTOR = 4
HANG_MARGIN_S = 5


@dataclass(frozen=True)
class Result:
    outcome: str
    step: str = ""
    checks: Sequence[str] = ()  # that were red in that step
    message: str = ""
    named: str = ""  # the place that the first red row gave
    layer: str = ""  # and the one that a red `watch` row gave


class Trial(NamedTuple):
    result: Result
    is_doubtful: bool  # the machine's load or another trial may have caused its red


def _result_of(record: StepRecord) -> Result:
    red = [verdict for verdict in record.verdicts if verdict.status == FAILED]
    outcome = CRASHED if red[0].check == EXIT_CHECK else CAUGHT
    named = next((verdict.place for verdict in red if verdict.place), "")
    layer = next((verdict.place for verdict in red if verdict.check == "watch"), "")
    return Result(outcome, record.key, [v.check for v in red], red[0].message[:300], named, layer)


def _harmless(how: Edit | Nudge) -> Edit | Nudge:
    """Planted in the same way, it changes nothing."""
    if isinstance(how, Edit):
        return replace(how, text=how.source[how.start : how.end])
    return replace(how, factor=1.0)


@dataclass
class Bench:
    """Where one fault at a time is tried. Its steps are isolated, and are shown the edited file."""

    baseline: OpenRun  # the green run without a fault
    run_folder: Path
    bytecode: Mapping[Path, Path]  # for the project's files that have none
    witness: Witness
    history: History = field(default_factory=History)
    stopped: bool = False
    _scheduler: Scheduler | None = field(default=None, repr=False)

    @contextmanager
    def opened(self) -> Iterator["Bench"]:
        """All its trials share one executor, and so import their libraries once."""
        run = replace(self.baseline.run, folder=self.run_folder)
        home = self.run_folder.with_name(f"{self.run_folder.name}-imports")
        home.mkdir()
        self._executor = LocalExecutor(replace(self.baseline, run=run), 1, home)
        self._suites = make_plan(self.baseline.request, self.run_folder)
        with self._executor:
            yield self

    def stop(self) -> None:
        self.stopped = True
        if self._scheduler:
            self._scheduler.stop("interrupted")

    def _plan(self, how: Edit | Nudge, keys: Collection[str]) -> list[Suite]:
        """These steps. What the others wrote comes from the baseline."""
        baseline = self.baseline.run
        seconds = {record.key: record.seconds for record in baseline.steps}
        files: dict[Path, bytes | Path] = dict(self.bytecode)
        if isinstance(how, Edit):
            files.pop(Path(cache_from_source(how.file)), None)
            files[how.file] = how.encoded
        shown = substitution(self.run_folder / "fault", files)

        def adjusted(step: Step) -> Step:
            if isinstance(how, Nudge) and how.step == step.key:
                nudge = {NUDGE_VARIABLE: f"{how.factor!r},{how.layer}"}
                step = replace(step, env={**step.env, **nudge})
            kept = [key for key in step.needed_keys if key not in keys]
            for key in kept:
                atomic.link(
                    *(results_folder(run, key) for run in (self.run_folder, baseline.folder))
                )
            return replace(
                step.isolate(shown),
                retries=step.retries,  # a trial never uses them, and only doubts such a step
                inherits=tuple(written_folder(baseline.folder, key) for key in kept),
                timeout_s=min(step.timeout_s, seconds[step.key] * HANG_FACTOR + HANG_MARGIN_S),
            )

        return [
            replace(suite, steps=tuple(adjusted(s) for s in suite.steps if s.key in keys))
            for suite in self._suites
        ]

    def _run(self, suites: list[Suite], first: str, places: Sequence[object]) -> Trial:
        baseline = self.baseline
        steps = all_steps(suites)
        keys = {step.key for step in steps}
        kept = [record for record in baseline.run.steps if record.key not in keys]
        run = replace(baseline.run, folder=self.run_folder, steps=kept)
        opened = replace(baseline, run=run, suites=suites, inputs=Inputs(suites, run.folder, ()))
        seconds = {record.key: record.seconds for record in baseline.run.steps}
        urgent = with_needs(steps, [first])
        waits = {s.key: self.history.wait_for_a_red(s, seconds[s.key], places) for s in steps}
        steps.sort(key=lambda step: (step.key not in urgent, waits[step.key]))
        judge = Judge(opened, explain=False)
        self._executor.go_on()
        self._scheduler = Scheduler(
            steps, run, self._executor, on_start=lambda s: self.witness.began(s.key)
        )
        result = Result(SURVIVED)
        doubt = False
        if self.stopped:
            return Trial(result, doubt)
        for step, record in self._scheduler:
            judge.judge(step, record)
            was_shared = bool(record.argv) and self.witness.ended(step.key)
            self.history.add(record, places)
            if record.status == PASSED:
                self.witness.green.add(step.key)
            elif record.status == FAILED and result.outcome == SURVIVED:
                record.redact(baseline.redactor)
                result = _result_of(record)
                doubt = step.retries > 0 or is_doubtful(record, run.log(record), was_shared)
                self._scheduler.stop("a step was red", running_are=SKIPPED)
        return Trial(result, doubt)

    def _trial(self, how: Edit | Nudge, keys: Collection[str], first: str) -> Trial:
        self.run_folder.mkdir()
        try:
            return self._run(self._plan(how, keys), first, places_of(how))
        finally:
            trees.remove(self.run_folder)

    def _affected(self, reached: Collection[str]) -> set[str]:
        finished = {record.key for record in self.baseline.run.steps if record.finished}
        return with_followers(self.baseline.steps, reached) & finished

    def try_fault(self, fault: Fault, reached: Collection[str], first: str = "") -> Trial:
        """The step named by `first` runs as early as it can."""
        if not reached:
            return Trial(Result(UNREACHED), is_doubtful=False)
        trial = self._trial(fault.how, self._affected(reached), first)
        if trial.result.outcome == CRASHED and isinstance(fault.how, Nudge):
            return trial._replace(result=_inconclusive(trial.result, "the nudge broke the program"))
        return trial

    def confirmed(self, fault: Fault, reached: Collection[str], red: Result) -> Result:
        """A red counts only if its step passes in the same conditions without the fault."""
        chain = self._affected(reached) & with_needs(self.baseline.steps, [red.step])
        control = self._trial(_harmless(fault.how), chain, "").result
        if control.outcome == SURVIVED:
            return red
        return _inconclusive(control, "it is red without the fault too")


def _inconclusive(result: Result, reason: str) -> Result:
    return Result(INCONCLUSIVE, result.step, message=f"{reason}: {result.message}")
