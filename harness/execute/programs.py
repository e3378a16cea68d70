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
from harness.record.run import PROGRAM_CHECK
from harness.verdict import FAILED, PASSED, Verdict
from tipc_common.render import printable

MAX_SOUND_ROWS = 200
MAX_COMMAND = 600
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
        return Path(script).name or "python -c"

    @property
    def problem(self) -> str:
        if self.error:
            return self.error
        if self.was_stopped:  # as by `timeout` or `kill`, which the script must have meant
            return ""
        if self.seconds is None or (self.has_status and self.code is None):
            return ABRUPT
        last_line = printable(self.printed).strip().rpartition("\n")[2][-300:]
        return ": ".join(filter(None, (f"exit code {self.code}", last_line))) if self.code else ""


def _read(path: Path) -> _Program:
    program = _Program()
    for line in path.read_text().split("\n")[:-1]:
        facts = json.loads(line)
        program = _Program(**facts) if "name" in facts else _Program(**vars(program) | facts)
    if program.has_status:
        program.code = next(iter(path.with_suffix(STATUS_SUFFIX).read_bytes()), None)
    stopped = path.with_suffix(STOPPED_SUFFIX)
    program.was_stopped = stopped.exists() and stopped.stat().st_size > 0
    return program


def _rows(attempt: Attempt, programs: list[_Program]) -> Iterator[Verdict]:
    traces = (attempt.results / TRACE_FOLDER).glob("*.jsonl")
    with_models = {int(path.name.partition("-")[0]) for path in traces}
    # A script asks Python things with -c, such as whether a module is there, and expects failures.
    programs = [program for program in programs if program.name or program.began[-1] in with_models]
    if len(programs) == 1 and not programs[0].problem:  # the step's own row says it all
        return
    for number, program in enumerate(programs, 1):
        command = shlex.join([program.name or "-c", *program.words])[:MAX_COMMAND]
        may_fail = any(fnmatchcase(program.title, pattern) for pattern in attempt.step.may_fail)
        status = FAILED if program.problem and not may_fail else PASSED
        ending = "it was stopped" if program.was_stopped else f"{program.seconds or 0:.1f} s"
        if program.problem:
            ending = program.problem + ", which may_fail allows" * may_fail
        if number <= MAX_SOUND_ROWS or status == FAILED:
            verdict = Verdict(status, f"{ending}. Command: {command}", program.code, 0)
            verdict.check = f"{PROGRAM_CHECK} {number}: {program.title}"
            verdict.detail = {"began": program.began, "problem": program.problem}
            yield verdict


def program_verdicts(attempt: Attempt) -> list[Verdict]:
    """A row for each. Their files are deleted, as only the rows have their secrets withheld."""
    folder = attempt.results / PROGRAMS_FOLDER
    found = (_read(path) for path in folder.glob("*.jsonl"))
    programs = sorted((one for one in found if one.began), key=lambda program: program.began)
    shutil.rmtree(folder, ignore_errors=True)
    return list(_rows(attempt, programs))


def hidden_failure(rows: list[Verdict]) -> str:
    """For a script that exited 0."""
    failed = [row for row in rows if row.status == FAILED]
    if not failed:
        return ""
    more = f" ({len(failed)} of its {len(rows)} programs failed)" if len(failed) > 1 else ""
    return f"it exited 0, but {failed[0].check} failed: {failed[0].detail['problem']}{more}"
