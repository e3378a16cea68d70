"""Which step starts when. An executor launches it, and the caller judges what it left."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush

from harness.execute.attempt import begin_attempt, end_attempt
from harness.execute.base import Executor, ObstacleKind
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
        self._retries: Counter[str] = Counter()
        self._again: set[str] = set()  # steps that were just taken, and are to be tried again
        self._anew: set[str] = set()  # those that must not go on from their last attempt
        self._stop_reason = ""
        self._stopped_are = FAILED
        self._ready: dict[object, list[int]] = defaultdict(list)  # a heap for each size of step
        self._waits_for: dict[int, set[str]] = {}
        self._followers = defaultdict(list)
        self._places = {step.key: index for index, step in enumerate(steps)}
        for index, step in enumerate(steps):
            if step.key not in self._records:
                waits_for = {
                    key for key in (*step.needed_keys, *step.after) if key not in self._records
                }
                self._waits_for[index] = waits_for
                for key in waits_for:
                    self._followers[key].append(index)
                if not waits_for:
                    heappush(self._ready[step.size], index)

    def stop(self, reason: str, running_are: str = FAILED) -> None:
        """End the running steps with this status, and skip the others."""
        if not self._stop_reason:
            self._stop_reason = reason
            self._stopped_are = running_are
            self.executor.cancel()

    def retry(self, step: Step, record: StepRecord) -> bool:
        """Run the step that was just taken again, if it may be. Its followers wait for that."""
        if self._stop_reason or self._retries[step.key] >= step.retries:
            return False
        self._retries[step.key] += 1
        self._again.add(step.key)
        if record.finished:  # going on from its last checkpoint would only skip the work
            self._anew.add(step.key)
        return True

    def __iter__(self) -> Iterator[Ended]:
        """Each step as it ends or is refused. Those that need it start once it was taken."""
        while any(self._ready.values()) or self._started:
            yield from self._start_ready()
            for attempt, ending in self.executor.wait() if self._started else ():
                record = end_attempt(attempt, ending)
                record.began = round(self._started.pop(record.key), 2)
                if record.ticket:  # it may have waited in a queue
                    record.began = round(max(time.monotonic() - self._clock - record.seconds, 0), 2)
                if ending.cancelled and self._stopped_are == SKIPPED:
                    record.verdicts[0].status = SKIPPED
                    record.verdicts[0].message = self._stop_reason
                elif ending.obstacle:
                    record.verdicts[0].status = self._status_before(ending.obstacle)
                yield from self._close(attempt.step, record)

    def _start_ready(self) -> Iterator[Ended]:
        """In the plan's order. Once a step finds no room, the others of its size are not tried."""
        too_large = set()
        while not self.executor.full:
            firsts = [
                heap[0] for size, heap in self._ready.items() if heap and size not in too_large
            ]
            if not firsts:
                return
            step = self.steps[min(firsts)]
            refusal = self._refusal(step)
            if not (refusal or self.executor.has_room(step)):
                too_large.add(step.size)
                continue
            heappop(self._ready[step.size])
            if refusal:
                yield from self._close(step, StepRecord.of(step, *refusal))
            elif problem := self._start(step):
                yield from self._close(step, StepRecord.of(step, FAILED, problem))

    def _start(self, step: Step) -> str:
        began = time.monotonic() - self._clock
        if step.key in self._retries or not self.executor.adopt(step):
            try:
                attempt = begin_attempt(step, self.run.folder, anew=step.key in self._anew)
            except OSError as error:
                return f"cannot prepare its folder: {error}"
            self._anew.discard(step.key)
            for failed in self.run.failed_attempts.get(step.key, [])[-1:]:
                if attempt.earlier_log and not failed.log:
                    failed.log = str(attempt.earlier_log.relative_to(self.run.folder))
            self.executor.submit(attempt)
        self.on_start(step)
        self._started[step.key] = began
        return ""

    def _status_before(self, obstacle: ObstacleKind) -> str:
        request = self.run.request
        demanded = {"gpu": request.device == "gpu", "module": request.require_extras}
        return FAILED if demanded.get(obstacle) else SKIPPED

    def _refusal(self, step: Step) -> tuple[str, str] | None:
        """The status and reason of a step that will not run."""
        request = self.run.request
        if step.hosts:
            return SKIPPED, f"it names other hosts ({step.hosts}), which the harness never runs on"
        if step.gpus and request.device == "cpu":
            return SKIPPED, "--device cpu leaves GPU steps out"
        if obstacle := self.executor.obstacle(step):
            return self._status_before(obstacle.kind), obstacle.reason
        if self._stop_reason:
            return SKIPPED, self._stop_reason
        for needed in (self._records[key] for key in step.needed_keys):
            if not needed.finished:
                fate = "failed" if needed.status == FAILED else "was skipped"
                return SKIPPED, f"it needs {needed.name}, which {fate}"
        return None

    def _close(self, step: Step, record: StepRecord) -> Iterator[Ended]:
        yield step, record
        if step.key in self._again:
            self._again.remove(step.key)
            heappush(self._ready[step.size], self._places[step.key])
            return
        self._records[record.key] = record
        for index in self._followers[record.key]:
            self._waits_for[index].discard(record.key)
            if not self._waits_for[index]:
                heappush(self._ready[self.steps[index].size], index)
