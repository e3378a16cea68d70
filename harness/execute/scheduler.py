"""Which step starts when. An executor launches it, and the caller judges what it left."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush

from harness.execute.attempt import begin_attempt, end_attempt
from harness.execute.base import Executor
from harness.plan.model import Step
from harness.record.run import Run, StepRecord
from harness.verdict import FAILED, SKIPPED

Ended = tuple[Step, StepRecord]


class Scheduler:
    def __init__(
        self, steps: Sequence[Step], run: Run, executor: Executor, on_start: Callable[[Step], None]
    ) -> None:
        """The steps that `run` has a record of are done."""
        self.steps = steps
        self.run = run
        self.executor = executor
        self.on_start = on_start
        self._records = {record.key: record for record in run.steps}
        self._started: dict[str, float] = {}
        self._clock = time.monotonic()
        self._stop_reason = ""
        self._stopped_are = FAILED
        self._ready: list[int] = []
        self._waits_for: dict[int, set[str]] = {}
        self._followers = defaultdict(list)
        for index, step in enumerate(steps):
            if step.key not in self._records:
                waits_for = {
                    key for key in (*step.needed_keys, *step.after) if key not in self._records
                }
                self._waits_for[index] = waits_for
                for key in waits_for:
                    self._followers[key].append(index)
                if not waits_for:
                    heappush(self._ready, index)

    def stop(self, reason: str, running_are: str = FAILED) -> None:
        """End the running steps with this status, and skip the others."""
        if not self._stop_reason:
            self._stop_reason = reason
            self._stopped_are = running_are
            self.executor.cancel()

    def __iter__(self) -> Iterator[Ended]:
        """Each step as it ends or is refused. Those that need it start once it was taken."""
        while self._ready or self._started:
            yield from self._start_ready()
            for attempt, ending in self.executor.wait() if self._started else ():
                record = end_attempt(attempt, ending)
                record.began = round(self._started.pop(record.key), 2)
                if ending.cancelled and self._stopped_are == SKIPPED:
                    record.verdicts[0].status = SKIPPED
                    record.verdicts[0].message = self._stop_reason
                yield self._close(attempt.step, record)

    def _start_ready(self) -> Iterator[Ended]:
        held_back = []
        while self._ready and not self.executor.full:
            index = heappop(self._ready)
            step = self.steps[index]
            if refusal := self._refusal(step):
                yield self._close(step, StepRecord.of(step, *refusal))
            elif not self.executor.has_room(step):
                held_back.append(index)
            elif problem := self._start(step):
                yield self._close(step, StepRecord.of(step, FAILED, problem))
        for index in held_back:
            heappush(self._ready, index)

    def _start(self, step: Step) -> str:
        try:
            attempt = begin_attempt(step, self.run.folder)
        except OSError as error:
            return f"cannot prepare its folder: {error}"
        self.on_start(step)
        self._started[step.key] = time.monotonic() - self._clock
        self.executor.submit(attempt)
        return ""

    def _refusal(self, step: Step) -> tuple[str, str] | None:
        """The status and reason of a step that will not run."""
        request = self.run.request
        if step.hosts:
            return SKIPPED, f"it names other hosts ({step.hosts}), which the harness never runs on"
        if step.gpus and request.device == "cpu":
            return SKIPPED, "--device cpu leaves GPU steps out"
        if obstacle := self.executor.obstacle(step):
            demanded = {"gpu": request.device == "gpu", "module": request.require_extras}
            return FAILED if demanded.get(obstacle.kind, True) else SKIPPED, obstacle.reason
        if self._stop_reason:
            return SKIPPED, self._stop_reason
        for needed in (self._records[key] for key in step.needed_keys):
            if not needed.finished:
                fate = "failed" if needed.status == FAILED else "was skipped"
                return SKIPPED, f"it needs {needed.name}, which {fate}"
        return None

    def _close(self, step: Step, record: StepRecord) -> Ended:
        self._records[record.key] = record
        for index in self._followers[record.key]:
            self._waits_for[index].discard(record.key)
            if not self._waits_for[index]:
                heappush(self._ready, index)
        return step, record
