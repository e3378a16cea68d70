"""The Python programs that a watched shell script ran, and how each one ended."""

import json
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from harness.execute.base import Attempt
from harness.probe import PROGRAMS_FOLDER
from harness.probe.trace import FOLDER as TRACE_FOLDER
from harness.probe.watch.program import STATUS_SUFFIX, STOPPED_SUFFIX
from harness.record.log_errors import MAX_BYTES_SEARCHED, log_lines, log_tail, parting_error
from harness.record.run import PROGRAM_CHECK, STOPPED
from harness.verdict import FAILED, PASSED, Verdict
from tipc_common.render import printable

MAX_SOUND_ROWS = 200
MAX_COMMAND = 600
DRIVER_FAILURE = "Run failed with command - "  # TIPC's drivers print it
ABRUPT = "it was killed, or crashed outside Python"


@dataclass
class _Program:
    name: str = ""  # its script or module; empty for `python -c`
    words: list[str] = field(default_factory=list)
    began: list[int] = field(default_factory=list)  # as a trace's header has it
    # Of one that got to its end:
    seconds: float | None = None
    code: int | None = None
    has_status: bool = False
    error: str = ""
    printed: str = ""
    was_stopped: bool = False

    @property
    def title(self) -> str:
        """A launcher goes by the script that it starts."""
        script = next(
            (word for word in (self.name, *self.words) if word.endswith(".py")), self.name
        )
        return {"": "python -c", "-": "python -"}.get(script) or Path(script).name

    @property
    def problem(self) -> str:
        if self.was_stopped:  # as by `timeout`, `kill` or `head`, which the script must have meant
            return ""
        if self.error:
            return self.error
        if self.seconds is None or (self.has_status and self.code is None):
            return ABRUPT
        lines = [line[:300] for line in printable(self.printed).splitlines() if line.strip()]
        if self.code:
            return ": ".join([f"exit code {self.code}", *lines[-1:]])
        return (error := parting_error(lines)) and f"it exited 0 after {error}"


def _read(path: Path) -> _Program:
    program = _Program()
    for line in path.read_text().split("\n")[:-1]:
        facts = json.loads(line)
        program = _Program(**facts) if "name" in facts else _Program(**vars(program) | facts)
    if program.has_status:
        program.code = next(iter(path.with_suffix(STATUS_SUFFIX).read_bytes()), None)
    stopped = path.with_suffix(STOPPED_SUFFIX)
    program.was_stopped |= stopped.exists() and not program.error and stopped.stat().st_size > 0
    return program


def _may_fail(attempt: Attempt, name: str) -> bool:
    return any(fnmatchcase(Path(name).name, pattern) for pattern in attempt.step.may_fail)


def _rows(attempt: Attempt, programs: list[_Program]) -> Iterator[Verdict]:
    traces = (attempt.results / TRACE_FOLDER).glob("*.jsonl")
    with_models = {int(path.name.partition("-")[0]) for path in traces}
    # A script asks Python things with -c, such as whether a module is there, and expects failures.
    programs = [program for program in programs if program.name or program.began[-1] in with_models]
    for number, program in enumerate(programs, 1):
        command = shlex.join([program.name or "-c", *program.words])[:MAX_COMMAND]
        may_fail = _may_fail(attempt, program.title)
        status = FAILED if program.problem and not may_fail else PASSED
        ending = "it was stopped" if program.was_stopped else f"{program.seconds or 0:.1f} s"
        if program.problem:
            ending = program.problem + ", which may_fail allows" * may_fail
        if number <= MAX_SOUND_ROWS or status == FAILED:
            verdict = Verdict(status, f"{ending}. Command: {command}", program.code, 0)
            verdict.check = f"{PROGRAM_CHECK} {number}: {program.title}"
            verdict.detail = {"began": program.began, "problem": program.problem}
            verdict.detail["title"] = program.title + STOPPED * program.was_stopped
            yield verdict


def program_verdicts(attempt: Attempt) -> list[Verdict]:
    """A row for each. Their files are deleted, as only the rows have their secrets withheld."""
    folder = attempt.results / PROGRAMS_FOLDER
    found = (_read(path) for path in folder.glob("*.jsonl"))
    programs = sorted((one for one in found if one.began), key=lambda program: program.began)
    shutil.rmtree(folder, ignore_errors=True)
    return list(_rows(attempt, programs))


def hidden_failure(attempt: Attempt, rows: list[Verdict]) -> str:
    """What went wrong in a step that exited 0."""
    if failed := [row for row in rows if row.status == FAILED]:
        more = f" ({len(failed)} of its {len(rows)} programs failed)" if len(failed) > 1 else ""
        return f"it exited 0, but {failed[0].check} failed: {failed[0].detail['problem']}{more}"
    for line in log_lines(attempt.log, MAX_BYTES_SEARCHED, from_end=True) if rows else ():
        command = line.partition(DRIVER_FAILURE)[2]
        if command and not any(_may_fail(attempt, word) for word in command.split()):
            return f"it exited 0, but says that this failed: {command.strip()}"
    if attempt.step.driver and (error := parting_error(log_tail(attempt.log, 400))):
        return f"it exited 0 after {error}"
    return ""
