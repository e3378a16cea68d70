"""Noticing that a step has gone quiet and idle, and telling why it does not end."""

import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

import psutil

from harness.execute.base import Attempt
from harness.execute.local.stacks import describe, stacks_of
from harness.plan.model import idle_file
from harness.record.log_errors import LogEnd, last_words
from harness.record.secrets import Redactor
from tipc_common.files import atomic
from tipc_common.render import duration

LOOKS_PER_PATIENCE = 6
MAX_LOOK_EVERY_S = 10
MIN_COUNTED_S = 1
# A launcher that polls its ranks, or a worker that polls its queue, stays below these.
IDLE_CORES = 0.03
IDLE_BYTES_PER_S = 20_000
HOPELESS_AFTER = 3  # times `idle_warning`

Story = list[tuple[str, str]]


class _Work(NamedTuple):
    cpu_s: float = 0.0
    bytes: int = 0


def _work_of(process: psutil.Process) -> _Work:
    """So far, with that of its children that have ended."""
    cpu_s = sum(process.cpu_times()[:4])
    with suppress(psutil.AccessDenied, AttributeError, ValueError):  # not every system counts I/O
        counts = process.io_counters()
        return _Work(cpu_s, counts.read_chars + counts.write_chars + counts.read_bytes)
    return _Work(cpu_s)


def _cards_are_idle(labels: str) -> bool:
    """A card that does not tell its load may be busy."""
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", f"--id={labels}"]
    with suppress(OSError, subprocess.SubprocessError):
        loads = subprocess.run(["nvidia-smi", *query], capture_output=True, timeout=10).stdout
        return set(loads.split()) == {b"0"}
    return False


class IdleWatch:
    """It only looks: nothing reaches the step's processes."""

    def __init__(
        self,
        attempt: Attempt,
        family: Callable[[], Collection[psutil.Process]],
        cards: str,
        redactor: Redactor,
    ) -> None:
        self.step = step = attempt.step
        self.log = attempt.log
        self.note = idle_file(attempt.run, step.key)
        self.family = family
        self.cards = cards
        self.redactor = redactor
        self.warning = ""  # about the last time that it was idle
        patience = min(step.idle_warning_s, step.idle_timeout_s or step.timeout_s, step.timeout_s)
        self._look_every_s = min(patience / LOOKS_PER_PATIENCE, MAX_LOOK_EVERY_S)
        self._looked = self._busy = self._counted = time.monotonic()
        self._log_size = 0
        self._work: dict[psutil.Process, _Work] = {}
        self._tell_after_s = step.idle_warning_s
        self._was_told = False
        self._was_judged = False

    @property
    def idle_s(self) -> float:
        return self._looked - self._busy

    def _has_printed(self) -> bool:
        before = self._log_size
        with suppress(OSError):
            self._log_size = self.log.stat().st_size
        return self._log_size != before

    def _has_worked(self, now: float) -> bool:
        """Since it was last counted. Short whiles add up, as CPU time comes in ticks."""
        work = {}
        for process in self.family():
            with suppress(psutil.Error):
                work[process] = _work_of(process)
        pairs = [(done, self._work.get(process, _Work())) for process, done in work.items()]
        cpu_s = sum(done.cpu_s - then.cpu_s for done, then in pairs)
        moved = sum(done.bytes - then.bytes for done, then in pairs)
        seconds = max(now - self._counted, MIN_COUNTED_S)
        has_worked = cpu_s > IDLE_CORES * seconds or moved > IDLE_BYTES_PER_S * seconds
        if has_worked or seconds > MIN_COUNTED_S:
            self._work, self._counted = work, now
        return has_worked or (bool(self.cards) and not _cards_are_idle(self.cards))

    def problem(self) -> str:
        """Why it should be ended now, if it should. Call this often."""
        now = time.monotonic()
        if now - self._looked < self._look_every_s:
            return ""
        if self._has_printed() or self._has_worked(now):
            self._busy = now
            self._was_told = self._was_judged = False
        self._looked = now
        step = self.step
        if self.idle_s >= self._tell_after_s and not self._was_told:
            self._was_told = True
            self._tell_after_s *= 2  # a program that often waits is told of ever more rarely
            self._tell()
        if step.nodes > 1:  # its other nodes may be at work
            return ""
        ended = f"was ended after {duration(self.idle_s)} idle"
        if step.idle_timeout_s is not None:
            return f"{ended}, by its idle_timeout" if self.idle_s >= step.idle_timeout_s else ""
        if self.idle_s >= HOPELESS_AFTER * step.idle_warning_s and not self._was_judged:
            self._was_judged = True
            if self._is_hopeless():
                return f"{ended}, as it waits for a thread or worker that has died"
        return ""

    def _is_hopeless(self) -> bool:
        if not LogEnd(self.log).tells_of_dead_helper:
            return False
        return any(s.awaits_helper and not s.is_helper for s in stacks_of(self.family()))

    def _tell(self) -> None:
        where = " on its first node" if self.step.nodes > 1 else ""
        headline = f"quiet and idle for {duration(self.idle_s)}{where}"
        story = self.story("waits at")
        self.warning = ". ".join(
            [f"it was {headline}", *(f"{label.capitalize()}: {text}" for label, text in story)]
        )
        if self.step.idle_timeout_s is None:
            limit = f"its timeout is {duration(self.step.timeout_s)}"
            story.append(("goes on", f"{limit}; `idle_timeout` would end it sooner"))
        with suppress(OSError):
            atomic.write_json(self.note, [("", f"has been {headline}"), *story])

    def story(self, label: str) -> Story:
        """Its most repeated error, and where its processes are."""
        stacks = stacks_of(self.family())
        error = LogEnd(self.log).most_repeated_error(self.step.cwd)
        lines = [("error", error)] if error else []
        if (words := last_words(self.log)) not in error:
            lines.append(("last said", words))
        lines += [(label, place) for place in describe(stacks, self.step.cwd.resolve())]
        return [(label, self.redactor.text(text)) for label, text in lines]

    def last_story(self) -> Story:
        """For a step that is about to be ended."""
        if self.idle_s < self._look_every_s * 2:
            return self.story("last at")
        idle = "idle", f"no output, and next to no CPU or I/O, for {duration(self.idle_s)}"
        return [idle, *self.story("stuck at")]
