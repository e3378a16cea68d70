"""The one place that starts a step's process. Nothing that it starts outlives the harness."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import NamedTuple

from harness.execute.base import INTERRUPTED, Attempt, Exit
from harness.execute.local import family
from harness.execute.local.idleness import IdleWatch, Story
from harness.execute.local.log import StepLog
from harness.execute.local.stacks import reader_variables
from harness.plan.model import Step
from harness.record.file_notes import NOTES_VARIABLE, notes_file
from harness.record.secrets import Redactor
from tipc_common.results import FOLDER_VARIABLE

RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
FIRST_POLL_S = 0.0004
NOTES_HOOK = str(Path(__file__).with_name("file_notes"))
# Waits for the pipe to close. Unless the harness said that it is done, it was killed.
_WATCH = 'events=$(command -p cat); case $events in *done) ;; *) printf %s "$events" | "$@" ;; esac'


def _new_mark() -> str:
    return f"TIPC_STEP_{uuid.uuid4().hex}"


class Watchdog:
    """A process outside the harness's session, which ends the steps if the harness is killed."""

    def __init__(self) -> None:
        self.mark = _new_mark()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "watchdog", sys.executable, family.__file__, self.mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def tell(self, event: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{event}\n".encode())

    def dismiss(self) -> None:
        self.tell("done")
        self._process.communicate()


def describe_exit(code: int) -> str:
    if code < 0:
        return f"killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exit code {code}" if code else ""


@dataclass(frozen=True)
class Launch:
    step: Step
    argv: Sequence[str]
    env: Mapping[str, str]
    own_env: Mapping[str, str]  # what tells this step from others of the same settings
    log: int
    problem: Callable[[], str]  # why it should be ended now, if it should


class Ended(NamedTuple):
    status: int  # as wait(2) gives it
    peak: int
    sessions: Sequence[int] = ()  # that it started, and whose processes lack its mark


class Child(NamedTuple):
    pid: int  # it leads a session of its own
    poll: Callable[[], Ended | None]  # waits briefly


def start_cold(launch: Launch) -> Child:
    process = subprocess.Popen(
        launch.argv,
        env={**launch.env, **launch.own_env},
        cwd=launch.step.cwd,
        stdin=subprocess.DEVNULL,
        stdout=launch.log,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )

    began = time.monotonic()

    def poll() -> Ended | None:
        time.sleep(min((time.monotonic() - began) / 4 + FIRST_POLL_S, family.POLL_S))
        pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if not pid:
            return None
        process.returncode = status
        return Ended(status, usage.ru_maxrss)

    return Child(process.pid, poll)


def _fresh_notes(attempt: Attempt) -> Path:
    """An attempt that goes on from an earlier one's files depends on what that one read, too."""
    run = attempt.results.parents[2]
    notes = notes_file(run, attempt.step.key)
    notes.parent.mkdir(parents=True, exist_ok=True)
    if not attempt.more_words:
        notes.unlink(missing_ok=True)
    return notes


def run_process(
    attempt: Attempt,
    argv: Sequence[str],
    env: Mapping[str, str],
    cancel: Event,
    guard: Watchdog,
    redactor: Redactor,
    start: Callable[[Launch], Child] = start_cold,
) -> Exit:
    """Output streams to the log file, so its size costs no memory."""
    step = attempt.step
    mark = _new_mark()
    strangers = family.Strangers()
    began = time.monotonic()

    def problem() -> str:
        if time.monotonic() - began > step.timeout_s:
            return f"timed out after {step.timeout_s:g} s"
        return INTERRUPTED if cancel.is_set() else ""

    shared = {**env, guard.mark: "1", **reader_variables()}
    own = {mark: "1", FOLDER_VARIABLE: shared.pop(FOLDER_VARIABLE, "")}
    shared["PYTHONPATH"] = os.pathsep.join(filter(None, (NOTES_HOOK, env.get("PYTHONPATH"))))
    try:
        own[NOTES_VARIABLE] = str(_fresh_notes(attempt))
        log = StepLog(attempt.log, redactor)
    except OSError as error:
        return Exit(f"cannot open its log: {error}")
    try:
        child = start(Launch(step, argv, shared, own, log.descriptor, problem))
    except (OSError, ValueError) as error:
        log.finish()
        return Exit(f"cannot start {argv[0]}: {error}")
    guard.tell(child.pid)
    cards = env.get("CUDA_VISIBLE_DEVICES", "") if step.gpus else ""
    watch = IdleWatch(attempt, lambda: family.living_family([child.pid], [mark]), cards, redactor)
    ended_for = ""
    story: Story = []
    while not (ended := child.poll()):
        if not ended_for and (ended_for := problem() or watch.problem()):
            story = [] if ended_for == INTERRUPTED else watch.last_story()
            family.end_family([child.pid], [mark], strangers)
    seconds = time.monotonic() - began
    family.end_family([child.pid, *ended.sessions], [mark], strangers)
    guard.tell(-child.pid)
    log_problem = log.finish()
    code = os.waitstatus_to_exitcode(ended.status)
    peak_mb = ended.peak / RSS_UNITS_PER_MB
    cause = ended_for or log_problem or describe_exit(code)
    ending = Exit(cause, code, seconds, peak_mb, ended_for == INTERRUPTED, story=story)
    ending.warning = "" if story else watch.warning
    return ending
