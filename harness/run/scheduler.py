"""Runs the steps of a plan side by side, as their needs and the machine allow."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from pathlib import Path
from threading import Event

from harness.checks.verdict import FAILED, PASSED, SKIPPED
from harness.evidence import log_tail
from harness.judge import Judge
from harness.records import Run, StepRecord
from harness.run.command import command_for
from harness.run.devices import Lease, Pool
from harness.run.environment import has_module
from harness.run.process import Exit, execute
from harness.suite.plan import Step, log_file, results_folder


@dataclass(frozen=True)
class _Started:
    step: Step
    lease: Lease
    argv: list[str]
    began: float


@dataclass
class Scheduler:
    run: Run
    judge: Judge
    pool: Pool
    jobs: int
    fail_fast: bool
    cancel: Event
    on_start: Callable[[Step], None]
    on_end: Callable[[StepRecord], None]

    def run_all(self, steps: Sequence[Step]) -> None:
        """Run those that the run has no record of. Each ends up with one."""
        self._steps, self._clock = steps, time.monotonic()
        self._records = {record.key: record for record in self.run.steps}
        self._stop_reason = "the run was interrupted"
        self._ready: list[int] = []
        self._waits_for: dict[int, set[str]] = {}
        self._followers = defaultdict(list)
        for index, step in enumerate(steps):
            if step.key not in self._records:
                self._waits_for[index] = {*step.needed_keys, *step.after} - self._records.keys()
                for key in self._waits_for[index]:
                    self._followers[key].append(index)
                if not self._waits_for[index]:
                    heappush(self._ready, index)
        running: dict[Future[Exit], _Started] = {}
        with ThreadPoolExecutor(self.jobs) as workers:
            try:
                while self._ready or running:
                    self._start_ready(workers, running)
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._finish(running.pop(future), future.result())
            finally:
                if running:  # an error of our own must not leave steps behind
                    self.cancel.set()
        self.run.steps = [self._records[step.key] for step in steps]

    def _start_ready(
        self, workers: ThreadPoolExecutor, running: dict[Future[Exit], _Started]
    ) -> None:
        held_back = []
        while self._ready and len(running) < self.jobs and self.pool.free_cores:
            step = self._steps[index := heappop(self._ready)]
            if refusal := self._refusal(step):
                self._close(StepRecord.of(step, *refusal))
            elif lease := self.pool.take(step):
                results, extra = self._prepare_folder(step)
                argv, env = command_for(step, lease, results)
                argv += extra
                log = log_file(self.run.folder, step.key)
                self.on_start(step)
                future = workers.submit(
                    execute, argv, env, step.cwd, log, step.timeout_s, self.cancel
                )
                running[future] = _Started(step, lease, argv, time.monotonic() - self._clock)
            else:
                held_back.append(index)
        for index in held_back:
            heappush(self._ready, index)

    def _refusal(self, step: Step) -> tuple[str, str] | None:
        """The status and reason of a step that will not run."""
        request = self.run.request
        if step.hosts:
            return SKIPPED, f"it names other hosts ({step.hosts}); the harness runs on one machine"
        if step.gpus and request.device == "cpu":
            return SKIPPED, "--device cpu leaves GPU steps out"
        if lack := self.pool.lacks(step):
            return FAILED if request.device == "gpu" else SKIPPED, lack
        for module in step.requires:
            if not has_module(module.partition(".")[0], request.python):
                return FAILED if request.require_extras else SKIPPED, f"{module} is not installed"
        if self.cancel.is_set():
            return SKIPPED, self._stop_reason
        for needed in (self._records[key] for key in step.needed_keys):
            if not needed.finished:
                fate = "failed" if needed.status == FAILED else "was skipped"
                return SKIPPED, f"it needs {needed.name}, which {fate}"
        return None

    def _prepare_folder(self, step: Step) -> tuple[Path, tuple[str, ...]]:
        """An earlier attempt's files are set aside, unless the step can go on from them."""
        results, log = (
            results_folder(self.run.folder, step.key),
            log_file(self.run.folder, step.key),
        )
        goes_on = bool(step.resume_file) and (results / step.resume_file).exists()
        for path in [log] if goes_on else [log, results]:
            if path.exists():
                names = (path.with_name(f"{path.name}~{attempt}") for attempt in count(1))
                path.rename(next(name for name in names if not name.exists()))
        results.mkdir(parents=True, exist_ok=True)
        return results, step.resume_argv if goes_on else ()

    def _finish(self, started: _Started, ending: Exit) -> None:
        step = started.step
        self.pool.give_back(started.lease)
        record = StepRecord.of(step, FAILED if ending.problem else PASSED, ending.problem)
        record.argv, record.cwd, record.threads = started.argv, str(step.cwd), started.lease.threads
        record.began, record.seconds = round(started.began, 2), round(ending.seconds, 2)
        record.peak_mb = round(ending.peak_mb)
        verdict = record.verdicts[0]
        verdict.observed, verdict.limit = ending.code, 0
        if ending.cancelled and self._stop_reason.startswith("--fail-fast"):
            verdict.status, verdict.message = SKIPPED, self._stop_reason
        elif ending.problem:
            verdict.message += "".join(
                f": {line.strip()}" for line in _last_words(self.run.log(record))
            )
        else:
            self.judge.judge(step, record)
        self._close(record)

    def _close(self, record: StepRecord) -> None:
        self._records[record.key] = record
        self.run.steps.append(record)
        if record.status == FAILED and self.fail_fast and not self.cancel.is_set():
            self._stop_reason = f"--fail-fast stopped the run at {record.name}"
            self.cancel.set()
        for index in self._followers[record.key]:
            self._waits_for[index].discard(record.key)
            if not self._waits_for[index]:
                heappush(self._ready, index)
        self.on_end(record)


def _last_words(log: Path) -> list[str]:
    """The log's last line that speaks of an error, or else its last line."""
    tail = log_tail(log, 40)
    return ([line for line in tail if re.search(r"(?i)error\b.*:|exception:", line)] or tail)[-1:]
